//! The memory behind a cache: an AXI4 slave that holds only what has been written.
//!
//! It takes the most liberty that AXI4 gives. A read sees the memory as it is when its address is taken,
//! a write has no effect until it is answered, and IDs overtake and interleave with each other.

use super::pins::{AnyDevice, CoreInputs, CoreOutputs, Device};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rnic_cc::Build;
use rnic_cc::hdl::{Structure, U};
use rnic_cc::ports::{AxiRequest, AxiResponse};
use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

const IDS: usize = 4;
const SLVERR: u64 = 2;

#[derive(Clone)]
pub struct Timing {
    /// From a read's address to its first beat, and from a write's last beat to its response.
    pub latency_clocks: RangeInclusive<u64>,
    /// The chance that a channel pauses on a clock.
    pub stall: f64,
    pub seed: u64,
}

impl Default for Timing {
    fn default() -> Self {
        Self { latency_clocks: 1..=1, stall: 0.0, seed: 0 }
    }
}

struct Burst {
    due: u64,
    address: u64,
    words: VecDeque<u64>,
}

pub struct Memory {
    /// By address.
    pub words: HashMap<u64, u64>,
    /// Words at these addresses get SLVERR, and are not written.
    pub unreadable: Range<u64>,
    pub unwritable: Range<u64>,
    /// The most reads that were outstanding at once.
    pub most_reads: usize,
    timing: Timing,
    random: ChaCha8Rng,
    clock: u64,
    reads: [VecDeque<Burst>; IDS],
    writes: [VecDeque<Burst>; IDS],
    /// The ID, address and length of writes whose data is still to come.
    addresses: VecDeque<(usize, u64, usize)>,
    data: VecDeque<(u64, bool)>,
    /// What was offered and not taken on the last clock.
    stalled: AxiRequest,
}

pub type SharedMemory = Rc<RefCell<Memory>>;

impl Memory {
    pub fn new(timing: Timing) -> SharedMemory {
        Rc::new(RefCell::new(Self {
            words: HashMap::new(),
            unreadable: 0..0,
            unwritable: 0..0,
            most_reads: 0,
            random: ChaCha8Rng::seed_from_u64(timing.seed),
            timing,
            clock: 0,
            reads: Default::default(),
            writes: Default::default(),
            addresses: VecDeque::new(),
            data: VecDeque::new(),
            stalled: AxiRequest::default(),
        }))
    }

    /// For the bursts from now on: a fixed latency, and no pauses.
    pub fn set_latency(&mut self, clocks: u64) {
        (self.timing.latency_clocks, self.timing.stall) = (clocks..=clocks, 0.0);
    }

    fn goes(&mut self) -> bool {
        self.timing.stall == 0.0 || !self.random.random_bool(self.timing.stall)
    }

    fn due(&mut self) -> u64 {
        self.clock + self.random.random_range(self.timing.latency_clocks.clone())
    }

    /// An ID whose oldest burst is due.
    fn pick(&mut self, queues: fn(&Self) -> &[VecDeque<Burst>; IDS]) -> Option<usize> {
        let first = self.clock as usize;
        let mut ids = (first..first + IDS).map(|id| id % IDS);
        let id = ids.find(|&id| queues(self)[id].front().is_some_and(|burst| burst.due <= self.clock))?;
        self.goes().then_some(id)
    }

    fn take_requests(&mut self, request: &AxiRequest, ready: &AxiResponse) {
        let AxiRequest { araddr, arlen, arid, awaddr, awlen, awid, wdata, wlast, .. } = *request;
        let was = self.stalled;
        assert!(
            (!was.arvalid || (request.arvalid && (araddr, arlen, arid) == (was.araddr, was.arlen, was.arid)))
                && (!was.awvalid
                    || (request.awvalid && (awaddr, awlen, awid) == (was.awaddr, was.awlen, was.awid)))
                && (!was.wvalid || (request.wvalid && (wdata, wlast) == (was.wdata, was.wlast))),
            "the core changed a request that was not yet taken: {was:?}, then {request:?}"
        );
        self.stalled = AxiRequest {
            arvalid: request.arvalid && !ready.arready,
            awvalid: request.awvalid && !ready.awready,
            wvalid: request.wvalid && !ready.wready,
            ..*request
        };
        let words = |address: U<64>, length: U<8>| {
            let bytes = 8 * (length.get() + 1);
            assert!(address.get() % 4_096 + bytes <= 4_096, "a burst at {address:?} crosses 4 KiB");
            (address.get()..address.get() + bytes).step_by(8)
        };
        if request.arvalid && ready.arready {
            let words = words(araddr, arlen).map(|address| self.words.get(&address).copied().unwrap_or(0));
            let burst = Burst { words: words.collect(), address: araddr.get(), due: self.due() };
            self.reads[arid.index()].push_back(burst);
            self.most_reads = self.most_reads.max(self.reads.iter().map(VecDeque::len).sum());
        }
        if request.awvalid && ready.awready {
            self.addresses.push_back((awid.index(), awaddr.get(), words(awaddr, awlen).count()));
        }
        self.data.extend((request.wvalid && ready.wready).then_some((wdata.get(), wlast)));
        if let Some((id, address, length)) = self.addresses.pop_front_if(|write| write.2 <= self.data.len()) {
            let beats = self.data.drain(..length).zip(1..);
            let words = beats.map(|((word, last), beat)| (last == (beat == length)).then_some(word));
            let words = words.collect::<Option<_>>().expect("wlast marks the end of a burst");
            let due = self.due();
            self.writes[id].push_back(Burst { due, address, words });
        }
    }

    /// One clock. The core is always ready for a response.
    fn tick(&mut self, request: &AxiRequest) -> AxiResponse {
        self.clock += 1;
        let (arready, awready, wready) = (self.goes(), self.goes(), self.goes());
        let mut response = AxiResponse { arready, awready, wready, ..Default::default() };
        if let Some(id) = self.pick(|memory| &memory.reads) {
            let burst = &mut self.reads[id][0];
            let failed = self.unreadable.contains(&burst.address);
            let word = burst.words.pop_front().expect("a burst has words");
            burst.address += 8;
            (response.rvalid, response.rid, response.rlast) =
                (true, (id as u64).into(), burst.words.is_empty());
            (response.rdata, response.rresp) = (word.into(), (u64::from(failed) * SLVERR).into());
            self.reads[id].pop_front_if(|burst| burst.words.is_empty());
        }
        if let Some(id) = self.pick(|memory| &memory.writes)
            && let Some(Burst { address, words, .. }) = self.writes[id].pop_front()
        {
            let words = (address..).step_by(8).zip(words);
            let (refused, taken): (Vec<_>, Vec<_>) =
                words.partition(|word| self.unwritable.contains(&word.0));
            self.words.extend(taken);
            (response.bvalid, response.bid) = (true, (id as u64).into());
            response.bresp = (u64::from(!refused.is_empty()) * SLVERR).into();
        }
        self.take_requests(request, &response);
        response
    }

    /// The bus shares the core's reset. What the memory holds stays.
    fn reset(&mut self) {
        (self.reads, self.writes, self.addresses, self.data, self.stalled) = Default::default();
    }
}

/// Whatever answers the AXI4 master.
pub trait Slave: 'static {
    /// Sees the request before an edge, and gives the response before the same edge.
    fn respond(&mut self, rst: bool, request: &AxiRequest) -> AxiResponse;
}

impl Slave for SharedMemory {
    fn respond(&mut self, rst: bool, request: &AxiRequest) -> AxiResponse {
        let response = self.borrow_mut().tick(request);
        if rst {
            self.borrow_mut().reset();
        }
        response
    }
}

/// The device with `slave` on its AXI4 master, if its build has one.
pub fn attach<I: CoreInputs, O: CoreOutputs>(
    device: AnyDevice<I, O>,
    build: Build,
    slave: impl Slave,
) -> AnyDevice<I, O> {
    if build.cache().is_none() {
        return device;
    }
    Box::new(Attached { device, slave, request: AxiRequest::default() })
}

struct Attached<I, O, S> {
    device: AnyDevice<I, O>,
    slave: S,
    request: AxiRequest,
}

impl<I: CoreInputs, O: CoreOutputs, S: Slave> Device for Attached<I, O, S> {
    type Inputs = I;
    type Outputs = O;

    fn design(&self) -> Option<&dyn Structure> {
        self.device.design()
    }

    fn tick(&mut self, inputs: &I) -> &O {
        let mut inputs = *inputs;
        *inputs.memory() = self.slave.respond(*inputs.rst(), &self.request);
        let outputs = self.device.tick(&inputs);
        self.request = *outputs.status().memory;
        outputs
    }
}
