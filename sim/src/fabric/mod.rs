//! A packet-level, discrete-event network with a congestion-control core in every host.
//!
//! A run depends on its scenario alone. Its time counts from the start of the first flow.

mod buffer;
mod credits;
mod events;
mod feedback;
mod flow;
mod history;
mod host;
mod ledger;
mod marker;
mod messages;
mod misses;
mod packet;
mod port;
mod rates;
mod spread;
mod switch;
#[cfg(test)]
mod tests;
mod totals;
mod transport;
mod trimming;
mod watchdog;
mod window;

use crate::driver::Level;
use crate::model::ModelNic;
use crate::nic::{CacheCounts, MarkCounts, Nic};
use crate::program::Image;
use crate::random::{Purpose, Random};
use crate::scenario::Scenario;
use anyhow::{Result, ensure};
use buffer::Buffers;
use events::{Event, EventQueue, Lane};
pub use flow::Flow;
use history::Reading;
pub use history::{CloseUp, History, Sample};
use host::Host;
use ledger::Ledger;
use messages::Posts;
use port::Port;
use rates::Rates;
use rnic_cc::Build;
use rnic_cc::isa::Handler;
use spread::{Router, Tags};
use totals::Totals;
use window::Window;
pub use window::{Settled, jain_index};

/// The network keeps picoseconds, so that short packets on fast links add up. Cores see nanoseconds.
pub const PS_PER_NS: u64 = 1_000;
/// Bounds the memory of a run with vast buffers or long links.
const MOST_PACKETS_UNDERWAY: u64 = 16_000_000;
const SAMPLES_PER_WATCH: u64 = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    OutOfTime,
    /// Each of these switches is paused by the next, and the last by the first.
    Deadlock(Vec<usize>),
    /// Nothing was delivered or acknowledged after this time.
    Stall {
        since_ps: u64,
    },
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub ending: Ending,
    pub end_ps: u64,
    pub flows: Vec<Flow>,
    pub totals: Totals,
    /// Every other flow ran `mix.cc`.
    pub mixed: bool,
    pub marks: MarkCounts,
    /// Of each core.
    pub caches: Vec<CacheCounts>,
    /// By flow, how long each of its `messages` took.
    pub messages_ps: Vec<Vec<u64>>,
    /// `None` if there was no time in which every flow was active.
    pub settled: Option<Settled>,
    pub time_to_fair_ps: Option<u64>,
    pub history: History,
}

pub struct Fabric<'a, N> {
    scenario: &'a Scenario,
    lossy: bool,
    /// Switches write telemetry into packets.
    stamps: bool,
    trim_bytes: u64,
    now_ps: u64,
    events: EventQueue,
    ports: Vec<Port>,
    /// Ports that are free, and send once the present event is dealt with: for this flow, or from their queues.
    free_ports: Vec<(u32, Option<u32>)>,
    buffers: Buffers,
    tags: Tags,
    router: Router<'a>,
    marking: Random,
    losses: Random,
    /// Those that have flows.
    hosts: Vec<Host<N>>,
    flows: Vec<Flow>,
    /// Flows that have yet to start, the next one last.
    unstarted: Vec<u32>,
    finished: usize,
    progress_ps: u64,
    patience_ps: u64,
    samples: u64,
    watched_ps: u64,
    posts: Posts,
    ledger: Ledger,
    totals: Totals,
    rates: Rates,
    history: History,
    window: Option<Window>,
    settled: Option<Settled>,
}

impl<'a> Fabric<'a, ModelNic> {
    pub fn with_model(scenario: &'a Scenario) -> Result<Self> {
        Self::new(scenario, None, |host, build| Ok(ModelNic::new(build, scenario.parameters(host))))
    }
}

impl<'a, N: Nic> Fabric<'a, N> {
    /// `nic` makes the core of each host that has flows, given the least build that is sure to hold them.
    /// The blocks beside it are at `level`, or else models.
    pub fn new(
        scenario: &'a Scenario,
        level: Option<Level>,
        mut nic: impl FnMut(usize, Build) -> Result<N>,
    ) -> Result<Self> {
        let mut core_of_node = vec![0; scenario.network.is_switch.len()];
        let mut hosts = Vec::new();
        for (node, flows) in scenario.flows_by_host() {
            core_of_node[node] = hosts.len() as u32;
            hosts.push(Host::new(scenario, level, node, flows, |build| nic(node, build))?);
        }
        let plans = scenario.flows.iter();
        let flows: Vec<_> = plans
            .map(|&plan| Flow::new(plan, [plan.src, plan.dst].map(|node| core_of_node[node]), scenario))
            .collect();
        let mut unstarted: Vec<_> = (0..flows.len() as u32).collect();
        unstarted.sort_by_key(|&index| flows[index as usize].plan.start_ns);
        unstarted.reverse();
        let mut events = EventQueue::new();
        Ok(Self {
            scenario,
            lossy: scenario.lossy(),
            stamps: flows.iter().any(|flow| flow.interests.has(Handler::Telemetry)),
            trim_bytes: scenario.trim_bytes.unwrap_or(u64::MAX),
            now_ps: 0,
            ports: scenario.network.wires.iter().map(|wire| Port::new(wire, scenario, &mut events)).collect(),
            events,
            free_ports: Vec::new(),
            buffers: Buffers::new(scenario),
            tags: Tags::default(),
            router: Router::new(scenario),
            marking: Random::new(scenario.seed, Purpose::Marking),
            losses: Random::new(scenario.seed, Purpose::Loss),
            hosts,
            unstarted,
            finished: 0,
            progress_ps: 0,
            patience_ps: watchdog::patience_ps(scenario),
            samples: 0,
            watched_ps: 0,
            posts: Posts::new(scenario),
            ledger: Ledger::default(),
            totals: Totals::default(),
            rates: Rates::default(),
            history: History::new(&flows, scenario.least_duration_ns()),
            flows,
            window: None,
            settled: None,
        })
    }

    /// Runs until every flow has finished, the duration is over, or no flow can go on. `progress` is
    /// told the share done.
    pub fn run(self, mut progress: impl FnMut(f64)) -> Result<Outcome> {
        self.run_with(&mut progress, &mut |_| Ok(false))
    }

    /// Lets `tune` see the network and change its programs, from the start and at even times, until it says no more.
    pub fn run_tuned(
        mut self,
        every_ps: u64,
        mut tune: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Outcome> {
        self.events.push(Lane::ANY, 0, Event::Tune);
        self.run_with(&mut |_| (), &mut |fabric| {
            fabric.events.push(Lane::ANY, fabric.now_ps + every_ps, Event::Tune);
            tune(fabric)
        })
    }

    /// Gives program 1 of every core these constants.
    pub fn load(&mut self, image: &Image) -> Result<()> {
        self.hosts.iter_mut().try_for_each(|host| host.nic.load(1, image))
    }

    /// By flow.
    pub fn delivered_bytes(&self) -> impl Iterator<Item = u64> {
        self.flows.iter().map(|flow| flow.delivered_bytes)
    }

    pub fn deepest_queue_bytes(&self) -> u64 {
        self.switch_ports().map(|port| port.queued_bytes).max().unwrap_or(0)
    }

    fn run_with(
        mut self,
        progress: &mut dyn FnMut(f64),
        tune: &mut dyn FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Outcome> {
        let limit_ps = self.scenario.duration_ns * PS_PER_NS;
        let all_bytes: f64 = self.flows.iter().map(|flow| flow.plan.bytes as f64).sum();
        self.schedule_start();
        self.events.push(Lane::ANY, 0, Event::Sample);
        while self.finished < self.flows.len() {
            let (at_ps, event) = self.events.pop().expect("a sample is always due");
            if at_ps > limit_ps {
                self.events.push(Lane::ANY, at_ps, event);
                self.now_ps = limit_ps;
                let ending = self.deadlock(limit_ps).unwrap_or(Ending::OutOfTime);
                return self.conclude(ending);
            }
            // A core may ask to be woken in the nanosecond that has begun.
            self.now_ps = self.now_ps.max(at_ps);
            match event {
                Event::Arrive(packet) => self.arrive(packet)?,
                Event::Free(port) => self.transmit(port as usize)?,
                Event::Credits { port, class, blocks } => self.take_credits(port as usize, class, blocks),
                Event::Wake(core) => self.wake(core as usize)?,
                Event::Start => self.start_flows()?,
                Event::Timeout(flow) => self.time_out(flow as usize)?,
                Event::LatePermit(flow) => self.permit(flow as usize),
                Event::LateCnp(flow) => self.send_cnp(flow as usize),
                Event::Checkpoint => self.checkpoint(),
                Event::Tune if tune(&mut self)? => {}
                Event::Tune => return self.conclude(Ending::OutOfTime),
                Event::Sample => {
                    self.sample()?;
                    if self.samples.is_multiple_of(SAMPLES_PER_WATCH) {
                        progress(
                            (self.totals.delivered_bytes as f64 / all_bytes)
                                .max(at_ps as f64 / limit_ps as f64),
                        );
                        if let Some(ending) = self.watch() {
                            return self.conclude(ending);
                        }
                    }
                }
            }
            if !self.free_ports.is_empty() {
                self.use_free_ports()?;
            }
        }
        self.conclude(Ending::Finished)
    }

    /// When the next flow starts, if that is within the duration.
    fn next_start_ps(&self) -> Option<u64> {
        let start_ns = self.flows[*self.unstarted.last()? as usize].plan.start_ns - self.scenario.origin_ns;
        (start_ns <= self.scenario.duration_ns).then(|| start_ns * PS_PER_NS)
    }

    fn schedule_start(&mut self) {
        if let Some(at_ps) = self.next_start_ps() {
            self.events.push(Lane::ANY, at_ps, Event::Start);
        }
    }

    fn start_flows(&mut self) -> Result<()> {
        while self.next_start_ps() == Some(self.now_ps)
            && let Some(index) = self.unstarted.pop()
        {
            self.open(index as usize)?;
        }
        self.post_first_messages();
        self.free_ports.reverse();
        self.progress_ps = self.now_ps;
        self.schedule_start();
        if self.unstarted.is_empty() && self.flows.iter().all(|flow| flow.delivered_bytes < flow.plan.bytes) {
            let rates_kbps = self.flows.iter().map(|flow| flow.rate.map_or(0, |change| change.rate_kbps));
            self.rates.watch(self.now_ps, self.scenario, rates_kbps);
            self.window = Some(Window::open(self.now_ps, self.scenario));
            self.checkpoint();
        }
        Ok(())
    }

    fn checkpoint(&mut self) {
        if let Some(window) = &mut self.window {
            let next_ps = window.checkpoint(self.now_ps, &self.flows, &self.ports);
            self.events.push(Lane::ANY, next_ps, Event::Checkpoint);
        }
    }

    fn end_window(&mut self) {
        if let Some(window) = self.window.take() {
            self.settled = window.close(self.now_ps, &self.flows, &self.ports);
        }
    }

    fn active_flows(&self) -> usize {
        self.flows.len() - self.unstarted.len() - self.finished
    }

    fn switch_ports(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|port| port.from_switch)
    }

    fn sample(&mut self) -> Result<()> {
        ensure!(
            self.ledger.packets <= MOST_PACKETS_UNDERWAY,
            "more than {MOST_PACKETS_UNDERWAY} packets are in the network: lower switch.buffer or link.delay"
        );
        let queue_bytes = self.deepest_queue_bytes();
        let reading = Reading {
            active_flows: self.active_flows(),
            delivered_bytes: self.totals.delivered_bytes,
            jain_index: self.rates.jain_index(),
            paused_ports: self.totals.pauses.ports,
            pfc_pauses: self.totals.pfc_pauses,
            paused_ns: self.totals.pauses.paused_ns(self.now_ps),
            drops: self.totals.drops,
        };
        let next_ns = self.history.sample(self.now_ps / PS_PER_NS, queue_bytes, reading, &self.flows);
        self.events.push(Lane::ANY, next_ns * PS_PER_NS, Event::Sample);
        self.samples += 1;
        Ok(())
    }

    fn deadlock(&self, since_ps: u64) -> Option<Ending> {
        let search = || watchdog::deadlock(self.scenario, &self.ports, &self.buffers, &self.tags, since_ps);
        (self.totals.pauses.ports > 0).then(search)?.map(Ending::Deadlock)
    }

    fn watch(&mut self) -> Option<Ending> {
        let watched_ps = std::mem::replace(&mut self.watched_ps, self.now_ps);
        if let Some(ending) = self.deadlock(watched_ps) {
            return Some(ending);
        }
        if self.active_flows() == 0 && self.next_start_ps().is_none() {
            return Some(Ending::OutOfTime);
        }
        // A ring waits, without stalling, for a member that has yet to start.
        let waits = self.flows[0].plan.feeds.is_some() && !self.unstarted.is_empty();
        // The search for a deadlock gets its chance first.
        let stalled = watched_ps.saturating_sub(self.progress_ps) > self.patience_ps;
        (stalled && !waits && self.active_flows() > 0).then_some(Ending::Stall { since_ps: self.progress_ps })
    }

    fn conclude(mut self, ending: Ending) -> Result<Outcome> {
        self.end_window();
        (0..self.flows.len()).for_each(|index| self.end_wait_for_cnp(index));
        self.ledger.check(self.ports.iter().flat_map(Port::packets).chain(self.events.packets()))?;
        ledger::check_flows(&self.flows)?;
        let buffered =
            self.switch_ports().flat_map(Port::packets).filter(|packet| self.buffers.counts(packet));
        let (found, held) = (
            buffered.map(|packet| u64::from(packet.wire_bytes)).sum::<u64>(),
            self.buffers.held_bytes(self.scenario),
        );
        ensure!(
            found == held,
            "bytes were not conserved: the buffers count {held}, but their queues hold {found}"
        );
        let cores = self.hosts.iter_mut().map(|host| host.nic.mark_counts()).collect::<Result<Vec<_>>>()?;
        let notifying = self.flows.iter().filter(|flow| flow.interests.has(Handler::Cnp));
        let delivered = notifying.map(|flow| flow.marks).sum();
        Ok(Outcome {
            ending,
            end_ps: self.now_ps,
            marks: ledger::check_marks(&cores, delivered, self.totals.cnps_sent)?,
            caches: self.hosts.iter().map(|host| host.nic.cache_counts()).collect(),
            messages_ps: self.posts.times_ps,
            flows: self.flows,
            totals: self.totals,
            mixed: self.scenario.programs.mixed,
            settled: self.settled,
            time_to_fair_ps: self.rates.time_to_fair_ps,
            history: self.history,
        })
    }
}
