//! The registers of the tops that have them.

use crate::Build;
use crate::hdl::*;
use crate::parser::intake::Refusals;
use crate::ports::{
    AxiLiteRequest, AxiLiteResponse, Load, Parsed, ProgramReport, Response, StateWord, Tally, Trace, Verdict,
};
use crate::registers::{
    CounterPulses, Counters, ParameterBank, Parameters, ProgramLoader, ProgramReadBack, ReadBack,
    RegisterPort, Setup, SetupBank, Write,
};

/// The bits of a read-back word's number that stand for the engine's words, and for those of the top.
const ENGINE_BIT: usize = 3;
const TOP_BIT: usize = 4;

fn programmable(build: Build) -> bool {
    build.engine_lanes() > 0
}

logic_block! {
    /// Wires the AXI4-Lite port to the settings, the read-back words and the counters that every such top has. A top's
    /// own settings follow `write`.
    pub struct RegisterFile(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// The sweep after a reset.
        pub sweeping: Signal<In, bool>,
        /// Accesses wait until this is high.
        pub open: Signal<In, bool>,
        /// The settings have their reset values.
        pub loaded: Signal<Out, bool>,
        pub request: Signal<In, AxiLiteRequest>,
        pub wstrb: Optional<Signal<In, U<4>>> = optional(build.inline().is_some()),
        pub response: Signal<Out, AxiLiteResponse>,
        pub write: Signal<Out, Write>,
        pub parameters: Signal<Out, Parameters>,
        pub setup: Signal<Out, Setup>,
        pub load: Signal<Out, Load>,
        pub command_program: Signal<Out, U<4>>,
        /// A command, as for [`RegisterPort`]. `refused` holds until the next.
        pub go: Signal<Out, bool>,
        pub result: Signal<In, Response>,
        pub setting_address: Signal<In, U<8>>,
        pub setting_value: Signal<Out, U<32>>,
        pub report: Signal<In, Trace>,
        pub program_report: Signal<In, ProgramReport>,
        pub program_state: Signal<In, StateWord>,
        pub marks_waiting: Signal<In, U<15>>,
        /// The top's own read-back words, within a clock of their number.
        pub read_back_number: Signal<Out, U<3>>,
        pub read_back: Optional<Signal<In, U<32>>> = optional(build.inline().is_some()),
        pub parsed: Signal<In, Parsed>,
        pub mark_refusals: Signal<In, Refusals>,
        pub cnp_refusals: Signal<In, Refusals>,
        pub tally: Signal<In, Tally>,
        /// For the other counters, and for more causes of these.
        pub pulses: Signal<In, CounterPulses>,
        port: RegisterPort = RegisterPort::new(build),
        parameter_bank: ParameterBank,
        setup_bank: SetupBank,
        program_loader: Optional<ProgramLoader> = Optional::when(programmable(build), ProgramLoader::new),
        context_words: ReadBack = ReadBack::new(),
        program_words: Optional<ProgramReadBack> = Optional::when(programmable(build), || ProgramReadBack::new(build)),
        counters: Counters = Counters::new(build),
    }
}

impl Logic for RegisterFile {
    #[hdl_gen]
    fn update(&mut self) {
        connect!(self => self.port, self.counters: rst);
        connect!(self => self.port: open, request, wstrb, result, setting_address);
        connect!(self.port => self: loaded, response, write, go, setting_value);
        connect!(self.port => self.parameter_bank, self.setup_bank, self.program_loader: write);
        self.parameters.next = self.parameter_bank.values.val();
        self.setup.next = self.setup_bank.values.val();
        connect!(self => self.program_loader: open);
        connect!(self.program_loader => self: load, command_program);

        let number = self.port.read_back_number.val();
        self.read_back_number.next = number.get_bits::<3>(0);
        self.context_words.number.next = number.get_bits::<3>(0);
        self.context_words.refused.next = self.result.val().refused;
        connect!(self => self.context_words: report, marks_waiting);
        self.program_words.number.next = number.get_bits::<3>(0);
        self.program_words.report.next = self.program_report.val();
        self.program_words.state.next = self.program_state.val();
        connect!(self.program_loader => self.program_words: state_number);
        self.port.read_back.next = if self.read_back.is_present() && number.get_bit(TOP_BIT) {
            self.read_back.val()
        } else if self.program_words.is_present() && number.get_bit(ENGINE_BIT) {
            self.program_words.value.val()
        } else {
            self.context_words.value.val()
        };

        let parsed = self.parsed.val();
        let marks = self.mark_refusals.val();
        let cnps = self.cnp_refusals.val();
        let tally = self.tally.val();
        let more = self.pulses.val();
        self.port.count.next = self.counters.shown.val();
        self.counters.clear.next = self.sweeping.val();
        self.counters.pulses.next = CounterPulses {
            rx_data: parsed.valid && parsed.verdict == Verdict::Data,
            rx_marked: parsed.valid && parsed.verdict == Verdict::Marked,
            rx_cnp: parsed.valid && parsed.verdict == Verdict::Cnp,
            rx_ignored: parsed.valid && parsed.verdict == Verdict::Ignored,
            rx_mac_error: parsed.valid && parsed.verdict == Verdict::MacError,
            rx_bad_header: parsed.valid && parsed.verdict == Verdict::BadHeader,
            rx_truncated: parsed.valid && parsed.verdict == Verdict::Truncated,
            rx_bad_length: parsed.valid && parsed.verdict == Verdict::BadLength,
            rx_short_cnp: parsed.valid && parsed.verdict == Verdict::ShortCnp,
            rx_bad_icrc: parsed.valid && parsed.verdict == Verdict::BadIcrc,
            marks_unknown_qp: marks.unknown_qp || more.marks_unknown_qp,
            marks_wrong_peer: marks.wrong_peer || more.marks_wrong_peer,
            marks_overrun: marks.overrun,
            marks_ignored: tally.mark_ignored || more.marks_ignored,
            marks_accepted: tally.mark_accepted,
            marks_merged: tally.mark_merged,
            marks_dropped: tally.mark_dropped,
            cnps_unknown_qp: cnps.unknown_qp || more.cnps_unknown_qp,
            cnps_wrong_peer: cnps.wrong_peer || more.cnps_wrong_peer,
            cnps_overrun: cnps.overrun,
            cnps_ignored: tally.cnp_ignored || more.cnps_ignored,
            cnps_saturated: tally.cnp_saturated,
            cnps_accepted: tally.cnp_accepted,
            sent_ignored: tally.sent_ignored,
            ..more
        };
    }
}
