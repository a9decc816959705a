//! Seeded random traffic for both tops, with stalls, collisions, bad frames and resets.
//!
//! The benches check every clock of it, so a long run is a soak test and a recorded one is a
//! stimulus for other simulators.

use crate::bench::{Bench, CLOCK_PS, EventBench, FullBench, Ports};
use crate::devices;
use crate::random::{self, pick, spread};
use crate::recording::{Clocks, Recording};
use anyhow::{Result, ensure};
use rand::Rng;
use rnic_cc::ports::Operation;
use rnic_cc::registers;
use rnic_cc::{Build, Role};
use rnic_cc_cosim::driver::pins::{EventInputs, EventOutputs, FullInputs, FullOutputs};
use rnic_cc_model::nic::Connection;

/// Rows in use. Few, so that events collide.
const ROWS: usize = 12;
/// Clocks of traffic between two resets of the core, on average.
const RESET_CLOCKS: u64 = 10_000;

/// Small full cores that between them have the other widths, both single roles and shared addresses.
pub fn optional_builds() -> Result<[Build; 3]> {
    Ok([
        Build::new(16, 128)?.with_addresses(16)?,
        Build::new(16, 256)?.with_role(Role::Sender)?,
        Build::new(16, 1024)?.with_role(Role::Receiver)?,
    ])
}

/// A row, with the connection that owns it or last did, and the one before.
struct Place {
    connection: Connection,
    former: Connection,
    taken: bool,
}

struct Table {
    places: Vec<Place>,
    /// The QPNs of a place are this far apart, and below `limit`.
    stride: u32,
    limit: u32,
    shares_addresses: bool,
}

impl Table {
    /// With a cache, all places are in two of its sets. It needs 8 QPs for each entry.
    fn new(rng: &mut impl Rng, build: Build) -> Self {
        let sets = build.rows() / 4;
        let (rows, stride, limit): (Vec<_>, _, _) = match build.cache() {
            Some(_) => ((0..ROWS).map(|place| place * sets + place % 2).collect(), 16 * sets, build.qps()),
            None => (
                rand::seq::index::sample(rng, build.qps(), ROWS.min(build.qps())).into_vec(),
                build.qps(),
                1 << 24,
            ),
        };
        let (stride, limit) = (stride as u32, limit as u32);
        let place = |row| {
            let qp = rng.random_range(0..limit) & !(stride - 1) | row as u32;
            let connection = random::connection(rng, qp);
            Place { former: connection.clone(), connection, taken: false }
        };
        Self {
            places: rows.into_iter().map(place).collect(),
            stride,
            limit,
            shares_addresses: build.addresses().is_some(),
        }
    }

    /// Mostly an owner of one of the first `crowd` places.
    fn target(&self, rng: &mut impl Rng, crowd: usize) -> &Connection {
        let place = &self.places[rng.random_range(0..crowd.min(self.places.len()))];
        if rng.random_ratio(1, 16) { &place.former } else { &place.connection }
    }

    /// The next command for a place, and whether the core has to accept it.
    fn command(&mut self, rng: &mut impl Rng, index: usize) -> (Operation, Connection, bool) {
        let neighbour = self.places[(index + 1) % self.places.len()].connection.clone();
        let place = &mut self.places[index];
        let successor = (place.connection.qp
            + self.stride * rng.random_range(1..64.min(self.limit / self.stride)))
            % self.limit;
        let mut successor = random::connection(rng, successor);
        if self.shares_addresses && successor.local_ip.is_ipv6() == neighbour.local_ip.is_ipv6() {
            (successor.local_mac, successor.local_ip, successor.tags) =
                (neighbour.local_mac, neighbour.local_ip, neighbour.tags);
        }
        if !place.taken {
            place.former = std::mem::replace(&mut place.connection, successor);
            place.taken = true;
            return (Operation::Start, place.connection.clone(), true);
        }
        if rng.random_ratio(1, 5) {
            // A cache has room for every QPN but those past its last.
            let stranger = Connection { qp: (successor.qp + self.limit) % (1 << 24), ..successor };
            return (pick(rng, Operation::ALL), stranger, false);
        }
        let operation = pick(rng, &[Operation::Read, Operation::Fail, Operation::Reset, Operation::Reset]);
        place.taken = operation != Operation::Reset;
        (operation, place.connection.clone(), true)
    }

    /// The places that get a command in a round: a few of any kind, and then most free ones.
    fn agenda(&self, rng: &mut impl Rng) -> Vec<usize> {
        let count = self.places.len();
        let mut agenda: Vec<_> = (0..rng.random_range(0..4)).map(|_| rng.random_range(0..count)).collect();
        agenda.extend((0..count).filter(|&index| !self.places[index].taken && rng.random_ratio(3, 4)));
        agenda
    }
}

/// Picks the pace of a round, and gives how many places its events go to.
fn begin_round<P: Ports>(bench: &mut Bench<P>, rng: &mut impl Rng) -> usize {
    bench.stall(pick(rng, &[0.0, 0.0, 0.1, 0.5]), rng.random());
    bench.clock_ps = pick(rng, &[0, 3_103, CLOCK_PS, 40_000, 100_000]);
    if bench.world.build.cache().is_some() {
        // A QP could not catch up if a pass took longer than its timer's period.
        bench.clock_ps = bench.clock_ps.min(40_000);
    }
    bench.passes.clear();
    bench.permits.clear();
    pick(rng, &[1, 2, 4, ROWS, ROWS])
}

/// Moves the time of a core without QPs to just before `now_ns` wraps.
fn approach_wrap<P: Ports>(bench: &mut Bench<P>, rng: &mut impl Rng) -> Result<()> {
    let until_wrap_ns = u64::from((bench.world.now_ns as u32).wrapping_neg());
    bench.skip((until_wrap_ns + (1 << 32) - spread(rng, 2_000, 100_000)) % (1 << 32))
}

/// Runs at least `clocks` of traffic on an event core without QPs.
pub fn exercise_event(bench: &mut EventBench, seed: u64, clocks: u64) -> Result<()> {
    let rng = &mut random::seeded(seed);
    let end = bench.world.clock + clocks;
    loop {
        let mut table = Table::new(rng, bench.world.build);
        approach_wrap(bench, rng)?;
        bench.inputs.notify_limit = pick(rng, &[1, 4, 16]).into();
        if bench.world.build.cache().is_some() {
            let settings = random::cache_settings(rng);
            (bench.inputs.cfg_in.0, bench.world.checker.slack_ns) =
                (settings, settings.cache_slack_ns.get() as u32);
        }
        loop {
            let (crowd, first_clock) = (begin_round(bench, rng), bench.world.clock);
            bench.ports.notified.clear();
            for _ in 0..rng.random_range(0..300) {
                bench.mark(table.target(rng, ROWS).qp);
            }
            for _ in 0..spread(rng, 1, 40) {
                bench.cnp(table.target(rng, crowd).qp);
            }
            for _ in 0..rng.random_range(0..300) {
                bench.sent(table.target(rng, crowd).qp, random::bytes(rng));
            }
            for index in table.agenda(rng) {
                let (operation, Connection { qp, traffic_class, .. }, valid) = table.command(rng, index);
                let accepted = bench.command(operation, qp, traffic_class)?.is_some();
                ensure!(accepted == valid, "{operation:?} of QP {qp} was accepted: {accepted}");
            }
            bench.run(rng.random_range(0..200))?;
            if bench.world.clock >= end {
                return bench.audit().map(drop);
            } else if rng.random_range(0..RESET_CLOCKS) < bench.world.clock - first_clock {
                break;
            }
            match rng.random_range(0..16) {
                0 => bench.configure(random::parameters(rng))?,
                1..=4 => bench.skip(spread(rng, 1_000, 100_000))?,
                5..=8 => drop(bench.audit()?),
                _ => bench.flush()?,
            }
        }
        bench.reset_core()?;
    }
}

/// Runs at least `clocks` of traffic on a full core without QPs.
pub fn exercise_full(bench: &mut FullBench, seed: u64, clocks: u64) -> Result<()> {
    use registers::*;
    let rng = &mut random::seeded(seed);
    let end = bench.world.clock + clocks;
    loop {
        let mut table = Table::new(rng, bench.world.build);
        approach_wrap(bench, rng)?;
        if bench.world.build.cache().is_some() {
            let settings = random::cache_settings(rng);
            bench.world.checker.slack_ns = settings.cache_slack_ns.get() as u32;
            for (register, value) in settings.values() {
                ensure!(bench.try_write(register.offset, value)?, "a write to {} was refused", register.name);
            }
        }
        loop {
            let (crowd, first_clock) = (begin_round(bench, rng), bench.world.clock);
            bench.ports.arrivals.clear();
            bench.ports.cnps.clear();
            for _ in 0..rng.random_range(0..40 * bench.world.build.lanes().isqrt()) {
                let connection = table.target(rng, crowd);
                let packet = random::packet(rng, connection);
                match rng.random_range(0..16) {
                    0 => bench.receive_spoilt(packet.bytes()),
                    1..=4 => bench.receive(random::damaged(rng, packet)),
                    _ => bench.receive(packet.bytes()),
                }
            }
            for _ in 0..rng.random_range(0..300) {
                bench.sent(table.target(rng, crowd).qp, random::bytes(rng));
            }
            let register =
                pick(rng, &[CNP_OVERLOAD, CNP_QUEUE_DEPTH, CNP_HOP_LIMIT, CNP_SOURCE_PORT, CNP_IP_ID]);
            bench.write(register, rng.random_range(1..=4))?;
            let register = pick(rng, &[CNP_PRIORITY, CNP_PRIORITY_MODE]);
            bench.write(register, rng.random_range(0..=1))?;
            ensure!(!bench.try_write(ALPHA_GAIN.offset, 0)?, "a write out of range was taken");
            for index in table.agenda(rng) {
                let (operation, connection, valid) = table.command(rng, index);
                let accepted = match operation {
                    Operation::Start => bench.try_start(&connection)?,
                    _ => bench.command(operation, connection.qp)?,
                };
                ensure!(accepted == valid, "{operation:?} of QP {} was accepted: {accepted}", connection.qp);
            }
            bench.run(rng.random_range(0..200))?;
            if bench.world.clock >= end {
                return bench.audit();
            } else if rng.random_range(0..2 * RESET_CLOCKS) < bench.world.clock - first_clock {
                break;
            }
            match rng.random_range(0..24) {
                0 => bench.configure(random::parameters(rng))?,
                1..=3 => {
                    bench.settle()?;
                    bench.write(pick(rng, &[CHECK_PEER, REQUIRE_DF]), rng.random_range(0..=1))?;
                }
                4..=9 => bench.skip(spread(rng, 1_000, 100_000))?,
                10..=12 => bench.audit()?,
                _ => bench.flush()?,
            }
        }
        bench.reset_core()?;
        bench.configure(random::parameters(rng))?;
    }
}

/// Every clock of the event core from power-up: its reset, and at least `clocks` of traffic.
pub fn event(build: Build, seed: u64, clocks: u64) -> Result<Clocks<EventInputs, EventOutputs>> {
    let (device, recording) = Recording::wrap(devices::event(build)?);
    let parameters = random::parameters(&mut random::seeded(!seed));
    exercise_event(&mut EventBench::with_device(device, build, parameters)?, seed, clocks)?;
    Ok(recording.take())
}

/// Every clock of the full core from power-up: its reset and set-up, and at least `clocks` of traffic.
pub fn full(build: Build, seed: u64, clocks: u64) -> Result<Clocks<FullInputs, FullOutputs>> {
    let (device, recording) = Recording::wrap(devices::full(build)?);
    let parameters = random::parameters(&mut random::seeded(!seed));
    exercise_full(&mut FullBench::with_device(device, build, parameters)?, seed, clocks)?;
    Ok(recording.take())
}
