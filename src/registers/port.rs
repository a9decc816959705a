use super::counters::Count;
use super::{COUNTERS, QP_COMMAND, READ_BACK, Write, fixed_value};
use crate::Build;
use crate::hdl::*;
use crate::ports::{AxiLiteRequest, AxiLiteResponse, Response};

/// Registers lie in the first 256 words.
const WORD_BITS: usize = 8;

// A counter or a read-back word is picked by the low bits of its address.
const _: () = assert!(COUNTERS[0].offset.is_multiple_of(128) && READ_BACK[0].offset.is_multiple_of(32));

codes! {
    enum Kind {
        Unmapped,
        Fixed,
        Setting,
        Command,
        ReadBack,
        Counter,
    }

    enum Step {
        /// Every register takes its reset value.
        Load,
        Idle,
        Accept,
        Fetch,
        Compare,
        Decide,
        /// For a command to end, or for a counter to come round.
        Wait,
        Respond,
    }
}

record! {
    /// What the table says of one word.
    struct Rule {
        kind: Kind,
        reset: U<32>,
        least: U<32>,
        most: U<32>,
    }
}

fn rule(build: Build, word: u64) -> Rule {
    let Some(register) = super::of(build).find(|register| u64::from(register.offset) == 4 * word) else {
        return Rule::default();
    };
    match (fixed_value(build, register), register.setting) {
        (_, Some(setting)) => Rule {
            kind: if register == QP_COMMAND { Kind::Command } else { Kind::Setting },
            reset: u64::from(setting.reset).into(),
            least: u64::from(setting.least).into(),
            most: u64::from(setting.most).into(),
        },
        (Some(value), _) => Rule { kind: Kind::Fixed, reset: u64::from(value).into(), ..Rule::default() },
        _ if register.offset >= COUNTERS[0].offset => Rule { kind: Kind::Counter, ..Rule::default() },
        _ => Rule { kind: Kind::ReadBack, ..Rule::default() },
    }
}

logic_block! {
    /// The AXI4-Lite port: one access at a time, with reads and writes taking turns.
    ///
    /// The rules and a copy of every setting are in RAM, so the number of registers costs no
    /// multiplexer. An access takes 6 clocks; a counter up to 32 more.
    pub struct RegisterPort(build: Build) {
        pub clock: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        /// Accesses wait until this is high.
        pub open: Signal<In, bool>,
        pub loaded: Signal<Out, bool>,
        pub request: Signal<In, AxiLiteRequest>,
        pub response: Signal<Out, AxiLiteResponse>,
        pub write: Signal<Out, Write>,
        /// A clock after `QP_COMMAND` has its new value.
        pub go: Signal<Out, bool>,
        pub result: Signal<In, Response>,
        pub read_back_number: Signal<Out, U<3>>,
        /// Within 2 clocks of its number.
        pub read_back: Signal<In, U<32>>,
        pub count: Signal<In, Count>,
        rules: Rom<Rule> = Rom::new(WORD_BITS, |word| rule(build, word)),
        copies: Ram<U<32>> = Ram::new(WORD_BITS),
        step: DFF<Step>,
        writes: DFF<bool>,
        word: DFF<U<10>>,
        asked: DFF<U<8>>,
        fetched: DFF<U<8>>,
        data: DFF<U<32>>,
        found: DFF<Rule>,
        copy: DFF<U<32>>,
        kind: DFF<Kind>,
        in_range: DFF<bool>,
        written: DFF<Write>,
        commands: DFF<U<2>>,
        reply: DFF<AxiLiteResponse>,
        wants_write: Signal<Local, bool>,
    }
}

impl Logic for RegisterPort {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, step, writes, word, asked, fetched, data, found, copy, kind, in_range);
        dff_setup!(self, clock, written, commands, reply);
        clock!(self, clock, rules, copies);
        self.response.next = self.reply.q.val();
        self.write.next = self.written.q.val();
        self.go.next = self.commands.q.val().get_bit(1);
        self.loaded.next = self.step.q.val() != Step::Load;
        self.read_back_number.next = self.word.q.val().get_bits::<3>(0);

        self.rules.read_address.next = self.word.q.val().get_bits::<24>(0);
        self.copies.read_enable.next = true;
        self.copies.read_address.next = self.word.q.val().get_bits::<24>(0);
        self.copies.write_enable.next = self.written.q.val().valid;
        self.copies.write_address.next = self.written.q.val().offset.get_bits::<24>(2);
        self.copies.write_data.next = self.written.q.val().data;
        self.asked.d.next = self.word.q.val().get_bits::<8>(0);
        self.fetched.d.next = self.asked.q.val();
        self.found.d.next = self.rules.read_data.val();
        self.copy.d.next = self.copies.read_data.val();
        self.kind.d.next = self.found.q.val().kind;
        if self.word.q.val().get_bits::<2>(8).any() {
            self.kind.d.next = Kind::Unmapped;
        }
        self.in_range.d.next =
            self.data.q.val() >= self.found.q.val().least && self.data.q.val() <= self.found.q.val().most;

        self.written.d.next.valid = false;
        self.written.d.next.offset = self.fetched.q.val().get_bits::<10>(0) << 2;
        self.written.d.next.data = self.data.q.val();
        self.commands.d.next = self.commands.q.val() << 1;
        self.reply.d.next.awready = false;
        self.reply.d.next.wready = false;
        self.reply.d.next.arready = false;
        self.wants_write.next = self.request.val().awvalid && self.request.val().wvalid;
        if !self.reply.q.val().rvalid {
            match self.kind.q.val() {
                Kind::Counter => self.reply.d.next.rdata = self.count.val().total,
                Kind::ReadBack => self.reply.d.next.rdata = self.read_back.val(),
                Kind::Unmapped => self.reply.d.next.rdata = 0.into(),
                _ => self.reply.d.next.rdata = self.copy.q.val(),
            }
        }

        match self.step.q.val() {
            Step::Load => {
                self.word.d.next = self.word.q.val() + 1;
                self.written.d.next.valid = true;
                self.written.d.next.data = self.found.q.val().reset;
                if self.word.q.val().get_bit(8) {
                    self.step.d.next = Step::Idle;
                }
            }
            Step::Idle => {
                self.data.d.next = self.request.val().wdata;
                if self.wants_write.val() && !(self.writes.q.val() && self.request.val().arvalid) {
                    self.word.d.next = self.request.val().awaddr.get_bits::<10>(2);
                    self.writes.d.next = true;
                    self.reply.d.next.awready = self.open.val();
                    self.reply.d.next.wready = self.open.val();
                } else {
                    self.word.d.next = self.request.val().araddr.get_bits::<10>(2);
                    self.writes.d.next = false;
                    self.reply.d.next.arready = self.open.val() && self.request.val().arvalid;
                }
                if self.open.val() && (self.wants_write.val() || self.request.val().arvalid) {
                    self.step.d.next = Step::Accept;
                }
            }
            Step::Accept => self.step.d.next = Step::Fetch,
            Step::Fetch => self.step.d.next = Step::Compare,
            Step::Compare => self.step.d.next = Step::Decide,
            Step::Decide => {
                self.step.d.next = Step::Respond;
                self.reply.d.next.bresp = 2.into();
                self.reply.d.next.rresp = 0.into();
                if !self.writes.q.val() {
                    if self.kind.q.val() == Kind::Counter {
                        self.step.d.next = Step::Wait;
                    } else {
                        self.reply.d.next.rvalid = true;
                    }
                    if self.kind.q.val() == Kind::Unmapped {
                        self.reply.d.next.rresp = 2.into();
                    }
                } else if self.in_range.q.val() && self.kind.q.val() == Kind::Command {
                    self.written.d.next.valid = true;
                    self.commands.d.next = 1.into();
                    self.step.d.next = Step::Wait;
                } else {
                    self.reply.d.next.bvalid = true;
                    if self.in_range.q.val() && self.kind.q.val() == Kind::Setting {
                        self.written.d.next.valid = true;
                        self.reply.d.next.bresp = 0.into();
                    }
                }
            }
            Step::Wait => {
                if self.writes.q.val() && self.result.val().valid {
                    self.reply.d.next.bvalid = true;
                    self.reply.d.next.bresp = 0.into();
                    if self.result.val().refused {
                        self.reply.d.next.bresp = 2.into();
                    }
                    self.step.d.next = Step::Respond;
                } else if !self.writes.q.val()
                    && self.count.val().number == self.word.q.val().get_bits::<5>(0)
                {
                    self.reply.d.next.rvalid = true;
                    self.step.d.next = Step::Respond;
                }
            }
            _ => {
                if (self.writes.q.val() && self.request.val().bready)
                    || (!self.writes.q.val() && self.request.val().rready)
                {
                    self.reply.d.next.bvalid = false;
                    self.reply.d.next.rvalid = false;
                    self.step.d.next = Step::Idle;
                }
            }
        }
        if self.rst.val() {
            self.step.d.next = Step::Load;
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
