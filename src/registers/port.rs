//! The AXI4-Lite port.

use super::counters::{self, Count};
use super::{QP_COMMAND, READ_BACK, Register, Write, fixed_value};
use crate::Build;
use crate::hdl::*;
use crate::ports::{AxiLiteRequest, AxiLiteResponse, Response};

/// Registers lie in the first 256 words.
const WORD_BITS: usize = 8;
const OKAY: u64 = 0b00;
const SLVERR: u64 = 0b10;

// A read-back word is picked by the low bits of its address.
const _: () = assert!(READ_BACK[0].offset.is_multiple_of(128));

codes! {
    enum Kind {
        Unmapped,
        Fixed,
        Setting,
        Command,
        ReadBack,
        Counter,
    }

    enum State {
        /// Every register takes its reset value.
        Load,
        Idle,
        Accept,
        Fetch,
        Compare,
        Decide,
        /// For a command to end, or for a counter's turn.
        Wait,
        Respond,
    }
}

record! {
    /// Half of what the table says of a word. Two of these for each word fit one block RAM.
    ///
    /// The first has the reset or fixed value, and a `Kind`. The second has a setting's maximum and the place of its
    /// minimum in `minimums`, or a counter's number.
    struct Rule {
        value: U<32>,
        code: U<4>,
    }
}

/// The different minimums of the settings.
fn minimums(build: Build) -> Vec<u64> {
    let all = super::of(build).filter_map(|register| Some(u64::from(register.setting?.least)));
    all.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn rules_of(build: Build, register: Register) -> [Rule; 2] {
    let rule = |value: u32, code: usize| Rule { value: u64::from(value).into(), code: (code as u64).into() };
    if let Some(setting) = register.setting {
        let kind = if register == QP_COMMAND { Kind::Command } else { Kind::Setting };
        let minimum = minimums(build).partition_point(|&minimum| minimum < u64::from(setting.least));
        [rule(setting.reset, kind as usize), rule(setting.most, minimum)]
    } else if let Some(value) = fixed_value(build, register) {
        [rule(value, Kind::Fixed as usize), Rule::default()]
    } else if let Some(number) = counters::present(build).iter().position(|&counter| counter == register) {
        [rule(0, Kind::Counter as usize), rule(number as u32, 0)]
    } else {
        [rule(0, Kind::ReadBack as usize), Rule::default()]
    }
}

fn rules(build: Build) -> Rom<Rule> {
    let mut table = vec![[Rule::default(); 2]; 1 << WORD_BITS];
    super::of(build).for_each(|register| table[usize::from(register.offset / 4)] = rules_of(build, register));
    Rom::new(WORD_BITS + 1, |address| table[address as usize / 2][address as usize % 2])
}

logic_block! {
    /// One access at a time, with reads and writes taking turns. An access takes 6 clocks, and a counter up to
    /// one more for each counter. Reset abandons the access, and loads the reset values in 257 clocks.
    ///
    /// The rules and a copy of every setting are in RAM, so the number of registers costs no multiplexer.
    pub struct RegisterPort(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Accesses wait until this is high.
        pub open: Signal<In, bool>,
        pub loaded: Signal<Out, bool>,
        pub request: Signal<In, AxiLiteRequest>,
        /// The bytes that a write leaves out keep their value, which takes 3 clocks more.
        pub wstrb: Optional<Signal<In, U<4>>> = optional(build.inline().is_some()),
        pub response: Signal<Out, AxiLiteResponse>,
        pub write: Signal<Out, Write>,
        /// A clock after `QP_COMMAND` has its new value.
        pub go: Signal<Out, bool>,
        pub result: Signal<In, Response>,
        /// From `go` to `result`: the word address of a setting, and its value two clocks later.
        pub setting_address: Signal<In, U<WORD_BITS>>,
        pub setting_value: Signal<Out, U<32>>,
        pub read_back_number: Signal<Out, U<5>>,
        /// Within 2 clocks of its number.
        pub read_back: Signal<In, U<32>>,
        pub count: Signal<In, Count>,
        rules: Rom<Rule> = rules(build),
        copies: Ram<U<32>> = Ram::new(WORD_BITS),
        state: DFF<State>,
        writes: DFF<bool>,
        word: DFF<U<WORD_BITS>>,
        /// The address is misaligned, or past the last word.
        bad_address: DFF<bool>,
        /// The words whose rules are in the ROM's output, and in `rule`.
        asked: DFF<U<WORD_BITS>>,
        fetched: DFF<U<WORD_BITS>>,
        rule: DFF<Rule>,
        copy: DFF<U<32>>,
        at_least_min: DFF<bool>,
        at_most_max: DFF<bool>,
        counter: DFF<U<6>>,
        /// Its `data` is also that of the write being checked.
        written: DFF<Write>,
        kept_bytes: Optional<DFF<U<4>>> = optional(build.inline().is_some()),
        commands: DFF<U<2>>,
        commanding: DFF<bool>,
        reply: DFF<AxiLiteResponse>,
        minimum: Signal<Local, U<32>>,
        merged: Signal<Local, U<32>>,
        _minimums: Vec<u64> = minimums(build),
    }
}

impl Logic for RegisterPort {
    #[hdl_gen]
    fn update(&mut self) {
        let request = self.request.val();
        let state = self.state.q.val();
        let word = self.word.q.val();
        let written = self.written.q.val();
        let rule = self.rule.q.val();
        self.response.next = self.reply.q.val();
        self.write.next = written;
        self.go.next = self.commands.q.val().get_bit(1);
        self.loaded.next = state != State::Load;
        self.read_back_number.next = word.get_bits::<5>(0);
        self.setting_value.next = self.copy.q.val();

        // `rule` has the second half in `Compare`, and the first from then on.
        self.rules.read_address.next = (word.get_bits::<24>(0) << 1) | (state == State::Accept);
        self.rule.d.next = self.rules.read_data.val();
        self.asked.d.next = word;
        self.fetched.d.next = self.asked.q.val();
        let copied = if self.commanding.q.val() { self.setting_address.val() } else { word };
        self.copies.read_enable.next = true;
        self.copies.read_address.next = copied.get_bits::<24>(0);
        self.copies.write_enable.next = written.valid;
        self.copies.write_address.next = written.offset.get_bits::<24>(2);
        self.copies.write_data.next = written.data;
        self.copy.d.next = self.copies.read_data.val();

        self.minimum.next = 0.into();
        for place in 0..self._minimums.len() {
            if rule.code == place as u64 {
                self.minimum.next = self._minimums[place].into();
            }
        }
        self.at_least_min.d.next = written.data >= self.minimum.val();
        self.at_most_max.d.next = written.data <= rule.value;
        let kind = if self.bad_address.q.val() { Kind::Unmapped } else { Kind::from(rule.code) };
        let in_range = self.at_least_min.q.val() && self.at_most_max.q.val();

        self.written.d.next.valid = false;
        self.written.d.next.offset = self.fetched.q.val().get_bits::<10>(0) << 2;
        self.commands.d.next = self.commands.q.val() << 1;
        self.commanding.d.next = state == State::Wait;
        self.reply.d.next.awready = false;
        self.reply.d.next.wready = false;
        self.reply.d.next.arready = false;
        if !self.reply.q.val().rvalid {
            self.reply.d.next.rdata = match kind {
                Kind::Counter => self.count.val().total,
                Kind::ReadBack => self.read_back.val(),
                Kind::Unmapped => 0.into(),
                _ => self.copy.q.val(),
            };
        }

        let kept_bytes = self.kept_bytes.q.val();
        self.merged.next = 0.into();
        for byte in 0..4 {
            let source = if kept_bytes.get_bit(byte) { self.copy.q.val() } else { written.data };
            self.merged.next = self.merged.val() | (source & (0xFFu64 << (8 * byte)));
        }

        match state {
            State::Load => {
                self.word.d.next = word + 1;
                self.written.d.next.valid = true;
                self.written.d.next.data = rule.value;
                if self.fetched.q.val().all() {
                    self.state.d.next = State::Idle;
                }
            }
            State::Idle => {
                let wants_write = request.awvalid && request.wvalid;
                let writes = wants_write && !(self.writes.q.val() && request.arvalid);
                let address = if writes { request.awaddr } else { request.araddr };
                self.written.d.next.data = request.wdata;
                self.word.d.next = address.get_bits::<WORD_BITS>(2);
                self.bad_address.d.next =
                    address.get_bits::<2>(0).any() || address.get_bits::<2>(WORD_BITS + 2).any();
                self.writes.d.next = writes;
                self.kept_bytes.d.next = if writes { !self.wstrb.val() } else { 0.into() };
                self.reply.d.next.awready = self.open.val() && writes;
                self.reply.d.next.wready = self.open.val() && writes;
                self.reply.d.next.arready = self.open.val() && !writes && request.arvalid;
                if self.open.val() && (wants_write || request.arvalid) {
                    self.state.d.next = State::Accept;
                }
            }
            State::Accept => self.state.d.next = State::Fetch,
            State::Fetch => self.state.d.next = State::Compare,
            State::Compare => {
                self.counter.d.next = rule.value.get_bits::<6>(0);
                self.state.d.next = State::Decide;
                if self.kept_bytes.is_present() && kept_bytes.all() {
                    self.reply.d.next.bresp = OKAY.into();
                    self.reply.d.next.bvalid = true;
                    self.state.d.next = State::Respond;
                } else if self.kept_bytes.is_present() && kept_bytes.any() {
                    self.written.d.next.data = self.merged.val();
                    self.kept_bytes.d.next = 0.into();
                    self.state.d.next = State::Accept;
                }
            }
            State::Decide => {
                self.state.d.next = State::Respond;
                self.reply.d.next.rresp = if kind == Kind::Unmapped { SLVERR.into() } else { OKAY.into() };
                self.reply.d.next.bresp = SLVERR.into();
                if !self.writes.q.val() && kind == Kind::Counter {
                    self.state.d.next = State::Wait;
                } else if !self.writes.q.val() {
                    self.reply.d.next.rvalid = true;
                } else if in_range && kind == Kind::Command {
                    self.written.d.next.valid = true;
                    self.commands.d.next = 1.into();
                    self.state.d.next = State::Wait;
                } else {
                    self.reply.d.next.bvalid = true;
                    if in_range && kind == Kind::Setting {
                        self.written.d.next.valid = true;
                        self.reply.d.next.bresp = OKAY.into();
                    }
                }
            }
            State::Wait => {
                if self.writes.q.val() && self.result.val().valid {
                    self.reply.d.next.bvalid = true;
                    self.reply.d.next.bresp =
                        if self.result.val().refused { SLVERR.into() } else { OKAY.into() };
                    self.state.d.next = State::Respond;
                } else if !self.writes.q.val() && self.count.val().number == self.counter.q.val() {
                    self.reply.d.next.rvalid = true;
                    self.state.d.next = State::Respond;
                }
            }
            State::Respond => {
                if (self.writes.q.val() && request.bready) || (!self.writes.q.val() && request.rready) {
                    self.reply.d.next.bvalid = false;
                    self.reply.d.next.rvalid = false;
                    self.state.d.next = State::Idle;
                }
            }
        }
        if self.rst.val() {
            self.state.d.next = State::Load;
            self.word.d.next = 0.into();
            self.asked.d.next = 0.into();
            self.fetched.d.next = 0.into();
            self.commands.d.next = 0.into();
            self.reply.d.next.awready = false;
            self.reply.d.next.wready = false;
            self.reply.d.next.arready = false;
            self.reply.d.next.bvalid = false;
            self.reply.d.next.rvalid = false;
        }
    }
}
