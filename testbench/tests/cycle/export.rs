//! The export's netlist against the Rust simulation, and what the export refuses.

use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::{self, Top, block_verilog, netlist};
use rnic_cc::hdl::*;
use rnic_cc_cosim::driver::pins::{EventInputs, EventOutputs, FullInputs, FullOutputs, Pins};
use rnic_cc_testbench::export::specimen::Specimen;
use rnic_cc_testbench::export::{Vectors, interpreter};

#[test]
fn every_operation_keeps_its_rust_width() -> Result<()> {
    let vectors = Specimen::vectors(3_000);
    assert_eq!(vectors.idle_outputs(), [""; 0]);
    interpreter::replay(&netlist(&Specimen::default())?, &vectors)
}

#[test]
fn a_netlist_that_differs_is_noticed() -> Result<()> {
    let mut netlist = netlist(&Specimen::default())?;
    netlist.memories[0].read_enable = netlist.memories[0].write_enable;
    let error = interpreter::replay(&netlist, &Specimen::vectors(300)).unwrap_err();
    assert!(error.to_string().contains("of result"), "{error}");
    Ok(())
}

#[test]
fn netlists_of_both_tops_equal_the_rust_simulation() -> Result<()> {
    for (top, build) in [
        (Top::Event, Build::new(16, 64)?),
        (Top::Full, Build::new(2, 64)?),
        (Top::Full, Build::new(64, 512)?),
        (Top::Full, Build::new(16, 128)?.with_addresses(16)?),
        (Top::Full, Build::new(16, 512)?.with_role(rnic_cc::Role::Sender)?),
        (Top::Full, Build::new(16, 1024)?.with_role(rnic_cc::Role::Receiver)?),
        (Top::Full, Build::cached(64, 64, 8)?),
    ] {
        interpreter::replay(&top.netlist(build), &Vectors::of_traffic(top, build, 7, 4_000)?)?;
    }
    Ok(())
}

#[test]
fn every_block_of_every_build_is_exported_with_the_documented_pins() -> Result<()> {
    let tables = (1..=14).flat_map(|bits| [64, 512].map(|width| Build::new(1 << bits, width)));
    for build in tables.chain([Build::cached(16, 512, 8), Build::cached(1 << 20, 64, 4_096)]) {
        let build = build?;
        for (top, inputs, outputs) in [
            (Top::Event, EventInputs::list(build), EventOutputs::list(build)),
            (Top::Full, FullInputs::list(build), FullOutputs::list(build)),
        ] {
            let netlist = top.netlist(build);
            let pins =
                netlist.pins.iter().map(|pin| (pin.name.as_str(), pin.is_input, netlist.pin_width(pin)));
            let mut exported: Vec<_> = pins.collect();
            let mut expected = vec![("clk", true, 1)];
            for (pins, is_input) in [(&inputs, true), (&outputs, false)] {
                expected.extend(pins.iter().map(|pin| (pin.name.as_str(), is_input, pin.bits * pin.words)));
            }
            exported.sort();
            expected.sort();
            assert_eq!(exported, expected, "{}", top.describe(build));
        }
    }
    Ok(())
}

#[test]
fn every_export_gives_the_same_bytes_and_prefixes_every_module() {
    let [first, second] = [(); 2].map(|()| export::verilog(Build::default(), Top::Full, "left"));
    assert!(first == second);
    let modules: Vec<_> = first.lines().filter_map(|line| line.strip_prefix("module ")).collect();
    assert_eq!(modules[0], "left (");
    assert!(
        modules.len() > 1 && modules[1..].iter().all(|module| module.starts_with("left_")),
        "{modules:?}"
    );
}

#[test]
fn what_no_output_depends_on_is_left_out() -> Result<()> {
    let verilog = block_verilog(&Specimen::default(), "specimen")?;
    assert!(verilog.contains("reg [7:0] wait_;"));
    for gone in ["spare", "left_out", "no_input", "no_output", "no_memory"] {
        assert!(!verilog.contains(gone), "{gone}");
    }
    Ok(())
}

#[test]
fn a_module_carries_its_comments_and_the_names_of_its_constants() -> Result<()> {
    let verilog = block_verilog(&Specimen::default(), "specimen")?;
    for line in [
        "// Delay, from src/export/specimen.rs\n//\n// Latency 1 clock.\nmodule specimen_kept (",
        "    // What goes in.\n    input  wire [7:0] time_,",
        "    // Holds it for about 1 us.\n    reg [7:0] wait_;",
        "localparam [7:0] BIAS = 8'd77;",
        "localparam [31:0] SOON_NS = 32'h1f4;",
        "event_ == CAUSE_CUT",
    ] {
        assert!(verilog.contains(line), "{line}");
    }
    Ok(())
}

#[test]
fn a_core_names_its_register_offsets_and_keeps_every_memory_in_a_wrapper() {
    let verilog = export::verilog(Build::default(), Top::Full, "cc");
    assert!(verilog.is_ascii() && verilog.contains("== CNP_WINDOW_NS_OFFSET"));
    let has_array =
        |module: &&str| module.lines().any(|line| line.trim().starts_with("reg ") && line.ends_with("];"));
    let holders = verilog.split("\nmodule ").filter(has_array).filter_map(|module| module.split(' ').next());
    let wrappers = ["cc_block_ram", "cc_shallow_ram", "cc_lut_ram"];
    let holders: Vec<_> = holders.collect();
    assert!(!holders.is_empty() && holders.iter().all(|holder| wrappers.contains(holder)), "{holders:?}");
}

#[test]
fn a_module_name_must_be_a_plain_identifier() {
    assert_eq!(export::check_name("Port0_cc"), Ok(()));
    for name in ["", "0cc", "a b", "a;b", "../cc", "größe", "module", "logic", &"a".repeat(65)] {
        assert!(export::check_name(name).is_err(), "{name}");
    }
}

/// Declares a test that the export refuses a block with this `update`, in these words.
macro_rules! refused {
    ($($test:ident: $message:literal, $update:item)+) => {$(
        #[test]
        fn $test() {
            #[derive(LogicBlock, Default)]
            struct Faulty {
                flag: Signal<In, bool>,
                given: Signal<In, U<8>>,
                result: Signal<Out, U<8>>,
                local: Signal<Local, U<8>>,
                child: Vec<Wire>,
            }

            impl Logic for Faulty {
                $update
            }

            let faulty = Faulty { child: vec![Wire::default()], ..Faulty::default() };
            let error = netlist(&faulty).unwrap_err().to_string();
            assert!(error.starts_with("cannot export block `top") && error.contains($message), "{error}");
        }
    )+};
}

#[derive(LogicBlock, Default)]
struct Wire {
    from: Signal<In, U<8>>,
    to: Signal<Out, U<8>>,
}

impl Logic for Wire {
    #[hdl_gen]
    fn update(&mut self) {
        self.to.next = self.from.val();
    }
}

refused! {
    a_latch_is_refused: "`result` is not assigned on every path",
    #[hdl_gen]
    fn update(&mut self) {
        self.child[0].from.next = 0.into();
        if self.flag.val() {
            self.result.next = self.given.val();
        }
    }

    a_local_read_before_it_is_written_is_refused: "`local` may be read before it is assigned",
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = self.local.val();
        self.local.next = self.given.val();
    }

    an_undriven_input_of_a_child_is_refused: "`child.0.from` is not assigned",
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = self.child[0].to.val();
    }

    an_input_of_a_child_read_before_it_settles_is_refused: "`child.0.from` is read before its last assignment",
    #[hdl_gen]
    fn update(&mut self) {
        self.child[0].from.next = self.given.val();
        self.result.next = self.child[0].from.val();
        self.child[0].from.next = !self.given.val();
    }

    a_combinational_loop_is_refused: "is on a combinational loop",
    #[hdl_gen]
    fn update(&mut self) {
        self.child[0].from.next = self.child[0].to.val() + 1;
        self.result.next = self.child[0].to.val();
    }

    a_number_wider_than_its_word_is_refused: "in `result`, 256 does not fit in 8 bits",
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = self.given.val() + 256;
    }

    an_index_that_varies_is_refused: "is not a constant",
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = self.child[self.given.val().index()].to.val();
    }

    an_offset_of_unknown_width_is_refused: "brackets in an offset",
    #[hdl_gen]
    fn update(&mut self) {
        self.result.next = self.given.val().get_bits::<8>((self.given.val().index() + 1) * 2);
    }

    an_update_without_a_syntax_tree_is_refused: "is not `#[hdl_gen]` code",
    fn update(&mut self) {}
}
