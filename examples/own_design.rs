//! Puts the parser and the CNP engine into a design of its own, clocks it and exports it.
//!
//! `cargo run --example own_design [DIRECTORY]`

use rnic_cc::hdl::*;
use rnic_cc::registers::Parameters;
use rnic_cc::types::ports::{Command, Event, Operation, TapControl};
use rnic_cc::types::{Qpn, Time};
use rnic_cc::{Build, CnpEngineCore, Parser, Profile};
use std::error::Error;
use std::path::Path;

const QP: u64 = 7;
const CLOCK_NS: u64 = 4;

/// An RDMA SEND of four bytes to QP 7, over IPv4, with ECN 11 and a correct ICRC.
#[rustfmt::skip]
const MARKED_FRAME: [u8; 62] = [
    0x02, 0x00, 0x00, 0x00, 0x00, 0x02, 0x02, 0x00, 0x00, 0x00, 0x00, 0x01, 0x08, 0x00, // Ethernet
    0x45, 0x03, 0x00, 0x30, 0x00, 0x00, 0x40, 0x00, 0x40, 0x11, // IPv4
    0xb6, 0xb6, 0xc0, 0x00, 0x02, 0x01, 0xc0, 0x00, 0x02, 0x02,
    0xc0, 0x00, 0x12, 0xb7, 0x00, 0x1c, 0x00, 0x00, // UDP
    0x04, 0x00, 0xff, 0xff, 0x00, 0x00, 0x00, 0x07, 0x00, 0x00, 0x00, 0x00, // BTH
    0x70, 0x69, 0x6e, 0x67, 0x9a, 0xe2, 0xa7, 0x98, // the payload and the ICRC
];

logic_block! {
    /// Watches a 64-bit Ethernet stream, and names each QP whose peer should get a CNP.
    ///
    /// It never stalls the stream, so a mark that finds the engine busy is lost. Reset forgets all QPs.
    pub struct Notifier(engine: CnpEngineCore) {
        pub clk: Signal<In, Clock>,
        pub rst: Signal<In, bool>,
        pub parameters: Signal<In, Parameters>,
        pub command: Signal<In, Command>,
        pub command_ready: Signal<Out, bool>,
        pub tdata: Signal<In, U<64>>,
        pub tkeep: Signal<In, U<8>>,
        pub control: Signal<In, TapControl>,
        pub notify: Signal<Out, Event>,
        parser: Parser = Parser::new(Build::default()),
        engine: CnpEngineCore = engine,
        now_ns: DFF<Time>,
    }
}

impl Logic for Notifier {
    #[hdl_gen]
    fn update(&mut self) {
        self.now_ns.d.next = if self.rst.val() { 0.into() } else { self.now_ns.q.val() + CLOCK_NS };

        connect!(self => self.parser: rst, control);
        self.parser.mute.next = !self.engine.init_done.val();
        self.parser.require_df.next = false;
        self.parser.tdata[0].next = self.tdata.val();
        self.parser.tkeep[0].next = self.tkeep.val();

        connect!(self => self.engine: rst, parameters, command);
        connect!(self.parser => self.engine: mark);
        connect!(self.engine => self: command_ready, notify);
        self.engine.now_ns.next = self.now_ns.q.val();
        // The CNP counts as sent at once, which starts the QP's window.
        self.engine.notify_done.next = self.engine.notify.val().valid;
        self.engine.notify_limit.next = 1.into();
    }
}

/// Sends a marked frame every microsecond for 120 µs, and gives the QPs of the CNPs.
fn run(directory: &Path) -> Result<Vec<Qpn>, Box<dyn Error>> {
    let mut design = Notifier::new(CnpEngineCore::new(16)?);
    design.parameters.next = Profile::Paper.parameters();
    design.rst.next = true;
    design.tick();
    design.rst.next = false;
    while !design.command_ready.val() {
        design.tick();
    }
    let traffic_class = 0b10.into();
    design.command.next = Command { valid: true, operation: Operation::Start, qp: QP.into(), traffic_class };
    design.tick();
    design.command.next.valid = false;

    let mut notified = vec![];
    for _ in 0..120 {
        let mut beats = MARKED_FRAME.chunks(8);
        for _ in 0..1_000 / CLOCK_NS {
            let bytes = beats.next().unwrap_or_default();
            design.tdata.next = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)).into();
            design.tkeep.next = ((1 << bytes.len()) - 1).into();
            design.control.next =
                TapControl { tvalid: !bytes.is_empty(), tlast: beats.len() == 0, tuser: false };
            design.tick();
            let notify = design.notify.val();
            notified.extend(notify.valid.then_some(notify.qp));
        }
    }

    std::fs::create_dir_all(directory)?;
    std::fs::write(directory.join("notifier.v"), verilog::export(&design, "notifier")?)?;
    Ok(notified)
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).unwrap_or("out/examples".into());
    let notified = run(Path::new(&directory))?;
    println!("120 marks brought CNPs for the QPs {notified:?}; the design is in {directory}/notifier.v");
    Ok(())
}

#[test]
fn marks_get_one_cnp_for_each_window_of_50_us_and_the_design_is_exported() -> Result<(), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    assert_eq!(run(directory.path())?, [Qpn::from(QP); 3]);
    assert!(std::fs::read_to_string(directory.path().join("notifier.v"))?.contains("module notifier ("));
    Ok(())
}
