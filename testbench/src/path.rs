//! One QP in a closed loop: a 100 Gb/s NIC, a path of switches and a receiver that answers every packet.

use crate::clocked::{CLOCK_NS, Clocked};
use crate::programs::event;
use crate::random;
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::hdl::U;
use rnic_cc::isa::Handler;
use rnic_cc::ports::{Event, Feedback, Sent};
use rnic_cc::registers::{LINE_RATE_KBPS, Parameters};
use rnic_cc_lang::{Environment, Image, Program};
use rnic_cc_model::ModelNic;
use rnic_cc_model::nic::{Connection, Effect, Nic};
use std::collections::VecDeque;

const LINE_GBPS: f64 = 100.0;
const PACKET_BYTES: u64 = 1_024;
/// The last switch marks every packet that finds a longer queue.
const MARK_BYTES: f64 = 60_000.0;
const CNP_GAP_NS: f64 = 50_000.0;
/// Both ends of the connection are in one core.
const SENDER: u32 = 0;
const RECEIVER: u32 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// Of a packet that meets no queue, from its first bit to its ACK.
    pub rtt_ns: u64,
    pub hops: u64,
    /// Of the last switch's port. The other links run at the NIC's rate.
    pub bottleneck_gbps: f64,
}

/// Over the second half of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub gbps: f64,
    /// That a packet finds at the last switch.
    pub mean_queue_bytes: f64,
}

/// What the loop needs of a core.
pub trait Core {
    fn send(&mut self) -> Result<()>;
    fn notify(&mut self) -> Result<()>;
    fn feed(&mut self, feedback: Feedback) -> Result<()>;
    /// Runs for a clock. Gives whether the sender got a permit, and the receiver's grant.
    fn step(&mut self) -> Result<(bool, Option<u32>)>;
}

impl Core for Clocked {
    fn send(&mut self) -> Result<()> {
        self.sent.push_back(Sent { valid: true, qp: u64::from(SENDER).into(), bytes: PACKET_BYTES.into() });
        Ok(())
    }

    fn notify(&mut self) -> Result<()> {
        self.cnps.push_back(Event { valid: true, qp: u64::from(SENDER).into() });
        Ok(())
    }

    fn feed(&mut self, feedback: Feedback) -> Result<()> {
        self.feedback.push_back(feedback);
        Ok(())
    }

    fn step(&mut self) -> Result<(bool, Option<u32>)> {
        let outputs = self.tick();
        let (permit, grant) = (outputs.permit, outputs.grant.0);
        Ok((permit.valid && permit.qp == u64::from(SENDER), grant.valid.then_some(grant.bytes.get() as u32)))
    }
}

/// The model, which runs a handler for every event and takes no time for it.
pub struct Ideal {
    nic: ModelNic,
    now_ns: u64,
}

impl Core for Ideal {
    fn send(&mut self) -> Result<()> {
        self.nic.sent(SENDER, PACKET_BYTES as u16)
    }

    fn notify(&mut self) -> Result<()> {
        self.nic.notified(SENDER, &[])
    }

    fn feed(&mut self, feedback: Feedback) -> Result<()> {
        self.nic.feedback(&feedback)
    }

    fn step(&mut self) -> Result<(bool, Option<u32>)> {
        self.now_ns += CLOCK_NS;
        self.nic.advance(self.now_ns)?;
        let (mut permit, mut grant) = (false, None);
        while let Some(output) = self.nic.next_output() {
            match output.effect {
                Effect::Permit => permit |= output.qp == SENDER,
                Effect::Grant(bytes) => grant = Some(bytes),
                _ => {}
            }
        }
        Ok((permit, grant))
    }
}

struct Packet {
    /// Of all that were sent.
    number: u64,
    sent_ns: f64,
    /// When it begins to leave the last switch, and how much waits behind it there.
    forwarded_ns: f64,
    queue_bytes: u64,
    marked: bool,
}

fn packet_ns(gbps: f64) -> f64 {
    8.0 * PACKET_BYTES as f64 / gbps
}

impl Path {
    fn setting(self, program: &Program) -> Result<(Build, Parameters, Image)> {
        let mut parameters = Parameters::at_reset();
        parameters.set(LINE_RATE_KBPS, LINE_GBPS as u64 * 1_000_000)?;
        let environment = Environment {
            line_rate_kbps: LINE_GBPS as u64 * 1_000_000,
            base_rtt_ns: self.rtt_ns,
            packet_bytes: PACKET_BYTES,
            payload_bytes: PACKET_BYTES - 82,
            ..crate::programs::ENVIRONMENT
        };
        let image = program.image(environment, "paper", &[])?;
        Ok((Build::new(2, 64)?.with_engine(1)?, parameters, image))
    }

    /// The RTL at 250 MHz, with both QPs started on the program.
    pub fn rtl(self, program: &Program) -> Result<Clocked> {
        let (build, parameters, image) = self.setting(program)?;
        let mut core = Clocked::new(build, parameters, &[image])?;
        [RECEIVER, SENDER].into_iter().try_for_each(|qp| core.start(qp, 1))?;
        Ok(core)
    }

    pub fn ideal(self, program: &Program) -> Result<Ideal> {
        let (build, parameters, image) = self.setting(program)?;
        let mut nic = ModelNic::new(build, parameters);
        nic.load(1, &image)?;
        nic.choose_program(1)?;
        [RECEIVER, SENDER].into_iter().try_for_each(|qp| {
            nic.start(&Connection { traffic_class: 2, ..random::connection(&mut random::seeded(1), qp) })
        })?;
        nic.drain(&mut Vec::new());
        Ok(Ideal { nic, now_ns: 0 })
    }

    /// The NIC sends one packet for each permit, and takes the next when that has begun to leave. Every packet
    /// brings a data event at the receiver, and at the sender its telemetry for each hop and an ACK.
    pub fn run(self, core: &mut impl Core, duration_ns: u64) -> Result<Figures> {
        let (line_ns, bottleneck_ns) = (packet_ns(LINE_GBPS), packet_ns(self.bottleneck_gbps));
        let quarter_ns = self.rtt_ns as f64 / 4.0;
        let (mut queued, mut to_receiver, mut to_sender) =
            (VecDeque::new(), VecDeque::new(), VecDeque::new());
        let mut credits = VecDeque::new();
        let (mut has_permit, mut link_free_ns, mut port_free_ns, mut next_cnp_ns) = (true, 0.0, 0.0, 0.0);
        let (mut sent, mut measured, mut queue_sum_bytes) = (0, 0.0, 0.0);
        for now_ns in (0..duration_ns).step_by(CLOCK_NS as usize).map(|now_ns| now_ns as f64) {
            if has_permit && link_free_ns <= now_ns + line_ns {
                let sent_ns = now_ns.max(link_free_ns);
                let forwarded_ns = (sent_ns + quarter_ns).max(port_free_ns);
                let found_bytes = (forwarded_ns - sent_ns - quarter_ns) * self.bottleneck_gbps / 8.0;
                (has_permit, link_free_ns, port_free_ns) =
                    (false, sent_ns + line_ns, forwarded_ns + bottleneck_ns);
                let marked = found_bytes > MARK_BYTES;
                queued.push_back(Packet { number: sent, sent_ns, forwarded_ns, queue_bytes: 0, marked });
                sent += 1;
                core.send()?;
            }
            if let Some(packet) = queued.pop_front_if(|packet| packet.forwarded_ns <= now_ns) {
                let behind = queued.iter().take_while(|later| later.sent_ns + quarter_ns <= now_ns).count();
                if 2.0 * now_ns >= duration_ns as f64 {
                    measured += 1.0;
                    queue_sum_bytes += (behind as u64 * PACKET_BYTES) as f64;
                }
                to_receiver.push_back(Packet { queue_bytes: behind as u64 * PACKET_BYTES, ..packet });
            }
            if let Some(packet) =
                to_receiver.pop_front_if(|packet| packet.forwarded_ns + quarter_ns <= now_ns)
            {
                core.feed(Feedback {
                    backlog: packet.queue_bytes.into(),
                    extra: 1.into(),
                    flag: packet.marked,
                    ..event(Handler::Data, RECEIVER, PACKET_BYTES, 1_000 * self.bottleneck_gbps as u64)
                })?;
                to_sender.push_back(packet);
            }
            if let Some(packet) =
                to_sender.pop_front_if(|packet| packet.forwarded_ns + 3.0 * quarter_ns <= now_ns)
            {
                self.acknowledge(core, &packet, sent, now_ns)?;
                if packet.marked && now_ns >= next_cnp_ns {
                    next_cnp_ns = now_ns + CNP_GAP_NS;
                    core.notify()?;
                }
            }
            if let Some((_, credit)) = credits.pop_front_if(|&mut (at_ns, _)| at_ns <= now_ns) {
                core.feed(Feedback {
                    backlog: U::<30>::MAX.into(),
                    ..event(Handler::Credit, SENDER, credit, 0)
                })?;
            }
            let (permit, grant) = core.step()?;
            has_permit |= permit;
            credits.extend(grant.map(|credit| (now_ns + 2.0 * quarter_ns, u64::from(credit))));
        }
        Ok(Figures {
            gbps: 8.0 * PACKET_BYTES as f64 * measured / (duration_ns as f64 / 2.0),
            mean_queue_bytes: queue_sum_bytes / measured,
        })
    }

    fn acknowledge(self, core: &mut impl Core, packet: &Packet, sent: u64, now_ns: f64) -> Result<()> {
        for hop in 0..self.hops {
            let (stamp_ns, queue_bytes, gbps) = if hop + 1 == self.hops {
                (packet.forwarded_ns, packet.queue_bytes, self.bottleneck_gbps)
            } else {
                (packet.sent_ns, 0, LINE_GBPS)
            };
            core.feed(Feedback {
                backlog: queue_bytes.into(),
                extra: (1_000 * gbps as u64).into(),
                hop: hop.into(),
                ..event(Handler::Telemetry, SENDER, packet.number * PACKET_BYTES, 1 + stamp_ns as u64)
            })?;
        }
        core.feed(Feedback {
            backlog: ((sent - packet.number - 1) * PACKET_BYTES).into(),
            flag: packet.marked,
            hop: self.hops.into(),
            ..event(Handler::Ack, SENDER, PACKET_BYTES, (now_ns - packet.sent_ns) as u64)
        })
    }
}
