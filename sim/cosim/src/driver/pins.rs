//! The pins of the tops as plain values, and the trait that every back end implements.

use rnic_cc::Build;
use rnic_cc::hdl::{Flat, Structure, Synth, TypeKind, U};
use rnic_cc::ports::{
    Activity, AxiLiteRequest, AxiLiteResponse, AxiRequest, AxiResponse, Binding, CacheStatus, Command, Event,
    Feedback, Grant, Load, Parsed, ProgramReport, QpRequest, RateUpdate, Response, Sent, StateWord,
    StreamControl, Tally, TapControl, Trace,
};
use rnic_cc::registers::{CacheSettings, Parameters};
use std::fmt::Debug;

/// A top that can be clocked.
pub trait Device {
    type Inputs;
    type Outputs;

    /// One clock. The outputs are those after the edge.
    fn tick(&mut self, inputs: &Self::Inputs) -> &Self::Outputs;

    /// The blocks inside, if they run as Rust.
    fn design(&self) -> Option<&dyn Structure> {
        None
    }
}

pub type AnyDevice<I, O> = Box<dyn Device<Inputs = I, Outputs = O>>;
pub type EventDevice = AnyDevice<EventInputs, EventOutputs>;
pub type InlineDevice = AnyDevice<InlineInputs, InlineOutputs>;
pub type FullDevice = AnyDevice<FullInputs, FullOutputs>;

/// One port of the exported Verilog.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub name: String,
    /// Bits in each word.
    pub bits: usize,
    /// Numbers that the pin takes in a flat list, the lowest first: one, or one per lane.
    pub words: usize,
    /// The names of its values, if it carries an enum.
    pub variants: Vec<String>,
}

/// All inputs but the clock, or all outputs, of a top.
pub trait Pins: Copy + Debug + Default + PartialEq + 'static {
    /// The pins, in the order of the flat list.
    fn list(build: Build) -> Vec<Pin>;
    fn flatten(&self, build: Build, words: &mut Vec<u64>);
    fn unflatten(build: Build, words: &mut impl Iterator<Item = u64>) -> Self;
}

/// The 64-bit lanes of the widest bus.
pub const MAX_LANES: usize = Build::WIDTHS[Build::WIDTHS.len() - 1] / 64;

/// `N` bits for each 64-bit lane of the widest bus. Lanes that a build lacks are ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes<const N: usize>(pub [U<N>; MAX_LANES]);

/// A bit for each row of an inline core, in words of 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowBits(pub [U<64>; rnic_cc::Inline::MAX_QPS / 64]);

/// A port that only a build with a cache has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cached<T>(pub T);

/// A port that only a build with the engine has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Engined<T>(pub T);

/// A port that only a build with rate hints has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hinted<T>(pub T);

pub(super) trait Port: Sized {
    fn list(name: &str, build: Build, pins: &mut Vec<Pin>);
    fn put(&self, build: Build, words: &mut Vec<u64>);
    fn take(build: Build, words: &mut impl Iterator<Item = u64>) -> Self;
}

fn describe(name: String, kind: TypeKind, pins: &mut Vec<Pin>) {
    match kind {
        TypeKind::Bits(bits) | TypeKind::Signed(bits) => {
            pins.push(Pin { name, bits, words: 1, variants: Vec::new() });
        }
        TypeKind::Enum(paths) => {
            let bits = paths.len().next_power_of_two().ilog2() as usize;
            let variants = paths.iter().filter_map(|path| path.rsplit(':').next()).map(String::from);
            pins.push(Pin { name, bits, words: 1, variants: variants.collect() });
        }
        TypeKind::Composite(fields) => {
            for field in fields {
                describe(format!("{name}_{}", field.fieldname), field.kind.kind, pins);
            }
        }
    }
}

impl<T: Flat> Port for T {
    fn list(name: &str, _: Build, pins: &mut Vec<Pin>) {
        // The halves of a bus, and of `cfg`, share a name.
        let name = name.trim_end_matches("_in").trim_end_matches("_out");
        describe(name.into(), <T as Synth>::descriptor().kind, pins);
    }

    fn put(&self, _: Build, words: &mut Vec<u64>) {
        self.flatten(words);
    }

    fn take(_: Build, words: &mut impl Iterator<Item = u64>) -> Self {
        T::unflatten(words)
    }
}

impl<const N: usize> Port for Lanes<N> {
    fn list(name: &str, build: Build, pins: &mut Vec<Pin>) {
        pins.push(Pin { name: name.into(), bits: N, words: build.lanes(), variants: Vec::new() });
    }

    fn put(&self, build: Build, words: &mut Vec<u64>) {
        words.extend(self.0[..build.lanes()].iter().map(|lane| lane.get()));
    }

    fn take(build: Build, words: &mut impl Iterator<Item = u64>) -> Self {
        Self(std::array::from_fn(
            |lane| if lane < build.lanes() { U::unflatten(words) } else { U::default() },
        ))
    }
}

impl Port for RowBits {
    fn list(name: &str, build: Build, pins: &mut Vec<Pin>) {
        pins.push(Pin {
            name: name.into(),
            bits: 64,
            words: build.rows().div_ceil(64),
            variants: Vec::new(),
        });
    }

    fn put(&self, build: Build, words: &mut Vec<u64>) {
        words.extend(self.0[..build.rows().div_ceil(64)].iter().map(|word| word.get()));
    }

    fn take(build: Build, words: &mut impl Iterator<Item = u64>) -> Self {
        Self(std::array::from_fn(
            |word| if 64 * word < build.rows() { U::unflatten(words) } else { U::default() },
        ))
    }
}

macro_rules! optional {
    ($wrapper:ident, $present:expr) => {
        impl<T: Flat> Port for $wrapper<T> {
            fn list(name: &str, build: Build, pins: &mut Vec<Pin>) {
                if $present(build) {
                    T::list(name, build, pins);
                }
            }

            fn put(&self, build: Build, words: &mut Vec<u64>) {
                if $present(build) {
                    self.0.flatten(words);
                }
            }

            fn take(build: Build, words: &mut impl Iterator<Item = u64>) -> Self {
                Self(if $present(build) { T::unflatten(words) } else { T::default() })
            }
        }
    };
}

optional!(Cached, |build: Build| build.cache().is_some());
optional!(Engined, |build: Build| build.engine_lanes() > 0);
optional!(Hinted, Build::hints);

macro_rules! pins {
    ($(pub struct $name:ident { $($port:ident: $type:ty,)+ })+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $(pub $port: $type,)+
        }

        impl Pins for $name {
            fn list(build: Build) -> Vec<Pin> {
                let mut pins = Vec::new();
                $(<$type as Port>::list(stringify!($port), build, &mut pins);)+
                pins
            }

            fn flatten(&self, build: Build, words: &mut Vec<u64>) {
                $(self.$port.put(build, words);)+
            }

            fn unflatten(build: Build, words: &mut impl Iterator<Item = u64>) -> Self {
                Self { $($port: Port::take(build, words),)+ }
            }
        }
    )+};
}

pub(super) use pins;

pins! {
    pub struct EventInputs {
        rst: bool,
        now_ns: U<32>,
        sent: Sent,
        cfg: Parameters,
        notify_limit: U<5>,
        mark: Event,
        cnp: Event,
        command: Command,
        notify_done: bool,
        cfg_in: Cached<CacheSettings>,
        m_axi_in: Cached<AxiResponse>,
        feedback: Engined<Feedback>,
        load: Engined<Load>,
        command_program: Engined<U<4>>,
        mark_bytes: Hinted<U<16>>,
        cnp_hint: Hinted<U<16>>,
    }

    pub struct EventOutputs {
        init_done: bool,
        sent_ready: bool,
        permit: Event,
        rate: RateUpdate,
        trace: Trace,
        activity: Activity,
        mark_ready: bool,
        cnp_ready: bool,
        command_ready: bool,
        response: Response,
        report: Trace,
        notify: Event,
        tally: Tally,
        marks_waiting: U<15>,
        m_axi_out: Cached<AxiRequest>,
        cache: Cached<CacheStatus>,
        feedback_ready: Engined<bool>,
        grant: Engined<Grant>,
        feedback_ignored: Engined<bool>,
        program_report: Engined<ProgramReport>,
        program_state: Engined<StateWord>,
        notify_hint: Hinted<U<16>>,
    }

    pub struct FullInputs {
        rst: bool,
        now_ns: U<32>,
        sent: Sent,
        s_axis_rx_tdata: Lanes<64>,
        s_axis_rx_tkeep: Lanes<8>,
        s_axis_rx: TapControl,
        m_axis_cnp_tready: bool,
        s_axil_in: AxiLiteRequest,
        m_axi_in: Cached<AxiResponse>,
        feedback: Engined<Feedback>,
    }

    pub struct FullOutputs {
        init_done: bool,
        sent_ready: bool,
        permit: Event,
        rate: RateUpdate,
        trace: Trace,
        activity: Activity,
        m_axis_cnp_tdata: Lanes<64>,
        m_axis_cnp_tkeep: Lanes<8>,
        m_axis_cnp: StreamControl,
        s_axil_out: AxiLiteResponse,
        parsed: Parsed,
        m_axi_out: Cached<AxiRequest>,
        cache: Cached<CacheStatus>,
        feedback_ready: Engined<bool>,
        grant: Engined<Grant>,
    }

    pub struct InlineInputs {
        rst: bool,
        s_axis_tx_tdata: Lanes<64>,
        s_axis_tx_tkeep: Lanes<8>,
        s_axis_tx: TapControl,
        m_axis_tx_tready: bool,
        s_axis_rx_tdata: Lanes<64>,
        s_axis_rx_tkeep: Lanes<8>,
        s_axis_rx: TapControl,
        s_axil_in: AxiLiteRequest,
        s_axil_wstrb: U<4>,
        qp_request: QpRequest,
    }

    pub struct InlineOutputs {
        init_done: bool,
        s_axis_tx_tready: bool,
        m_axis_tx_tdata: Lanes<64>,
        m_axis_tx_tkeep: Lanes<8>,
        m_axis_tx: TapControl,
        m_axis_rx_tdata: Lanes<64>,
        m_axis_rx_tkeep: Lanes<8>,
        m_axis_rx: TapControl,
        s_axil_out: AxiLiteResponse,
        irq: bool,
        qp_response: Response,
        binding: Binding,
        may_send: RowBits,
        rate: RateUpdate,
    }
}

/// The inputs that the event core and the full core both have.
pub trait CoreInputs: Pins {
    fn rst(&mut self) -> &mut bool;
    fn now_ns(&mut self) -> &mut U<32>;
    fn sent(&mut self) -> &mut Sent;
    fn memory(&mut self) -> &mut AxiResponse;
    fn feedback(&mut self) -> &mut Feedback;
}

/// The outputs that they both have.
pub trait CoreOutputs: Pins {
    fn status(&self) -> Status<'_>;
}

#[derive(Clone, Copy, Debug)]
pub struct Status<'a> {
    pub init_done: bool,
    pub sent_ready: bool,
    pub permit: Event,
    pub rate: RateUpdate,
    pub trace: &'a Trace,
    pub activity: Activity,
    pub cache: &'a CacheStatus,
    pub memory: &'a AxiRequest,
    pub feedback_ready: bool,
    pub grant: Grant,
}

macro_rules! shared {
    ($inputs:ty, $outputs:ty) => {
        impl CoreInputs for $inputs {
            fn rst(&mut self) -> &mut bool {
                &mut self.rst
            }

            fn now_ns(&mut self) -> &mut U<32> {
                &mut self.now_ns
            }

            fn sent(&mut self) -> &mut Sent {
                &mut self.sent
            }

            fn memory(&mut self) -> &mut AxiResponse {
                &mut self.m_axi_in.0
            }

            fn feedback(&mut self) -> &mut Feedback {
                &mut self.feedback.0
            }
        }

        impl CoreOutputs for $outputs {
            fn status(&self) -> Status<'_> {
                let Self { init_done, sent_ready, permit, rate, ref trace, activity, .. } = *self;
                let (cache, memory) = (&self.cache.0, &self.m_axi_out.0);
                let (feedback_ready, grant) = (self.feedback_ready.0, self.grant.0);
                Status {
                    init_done,
                    sent_ready,
                    permit,
                    rate,
                    trace,
                    activity,
                    cache,
                    memory,
                    feedback_ready,
                    grant,
                }
            }
        }
    };
}

shared!(EventInputs, EventOutputs);
shared!(FullInputs, FullOutputs);

/// The `tdata` and `tkeep` of up to a bus width of bytes.
pub fn beat_of(bytes: &[u8]) -> (Lanes<64>, Lanes<8>) {
    let (mut data, mut keep) = (Lanes::default(), Lanes::default());
    for (lane, bytes) in bytes.chunks(8).enumerate() {
        data.0[lane] = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)).into();
        keep.0[lane] = ((1 << bytes.len()) - 1).into();
    }
    (data, keep)
}

/// The bytes of a beat that its `tkeep` selects.
pub fn bytes_of(data: Lanes<64>, keep: Lanes<8>) -> impl Iterator<Item = u8> {
    data.0.into_iter().zip(keep.0).flat_map(|(data, keep)| {
        (0..8).filter(move |&byte| keep.get_bit(byte)).map(move |byte| data.get().to_le_bytes()[byte])
    })
}

impl FullInputs {
    /// Puts up to a bus width of bytes on the tap's `tdata` and `tkeep`.
    pub fn put_beat(&mut self, bytes: &[u8]) {
        (self.s_axis_rx_tdata, self.s_axis_rx_tkeep) = beat_of(bytes);
    }
}

impl FullOutputs {
    /// The bytes of the CNP port that `tkeep` selects.
    pub fn beat(&self) -> impl Iterator<Item = u8> {
        bytes_of(self.m_axis_cnp_tdata, self.m_axis_cnp_tkeep)
    }
}
