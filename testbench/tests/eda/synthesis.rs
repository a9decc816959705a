//! What Yosys and nextpnr make of the export.

use crate::{CORES, Workshop, tools};
use anyhow::Result;
use rnic_cc::Build;
use rnic_cc::export::{block_verilog, bundle::ClockTarget};
use rnic_cc::hdl::*;
use rnic_cc_synth::{Flow, Target};

#[test]
fn yosys_finds_no_latch_loop_or_undriven_wire() -> Result<()> {
    let workshop = Workshop::new()?;
    for (top, width) in CORES {
        workshop.export(Build::new(1024, width)?, top, "rnic_cc")?;
        let script = "read_verilog rnic_cc.v; hierarchy -check -top rnic_cc; proc; flatten; opt_clean; \
            check -assert; select -assert-none t:$*latch* t:$sr; select -assert-any t:$dff";
        assert_eq!(workshop.run("yosys", &["-q", "-p", script])?, "");
    }
    Ok(())
}

/// A table lookup and a multiplication in a row, with one of each kind of memory.
#[derive(LogicBlock)]
struct Datapath {
    clock: Signal<In, Clock>,
    enable: Signal<In, bool>,
    clear: Signal<In, bool>,
    write_address: Signal<In, U<24>>,
    read_address: Signal<In, U<24>>,
    result: Signal<Out, U<36>>,
    rows: Ram<U<18>>,
    queue: LutRam<U<4>>,
    table: Rom<U<18>>,
    product: DFF<U<36>>,
    queued: Signal<Out, U<4>>,
}

impl Logic for Datapath {
    #[hdl_gen]
    fn update(&mut self) {
        self.rows.write_enable.next = self.enable.val();
        self.rows.write_address.next = self.write_address.val();
        self.rows.write_data.next = self.write_address.val().get_bits::<18>(6);
        self.rows.read_enable.next = true;
        self.rows.read_address.next = self.read_address.val();
        self.queue.write_enable.next = self.enable.val();
        self.queue.write_address.next = self.write_address.val();
        self.queue.write_data.next = self.write_address.val().get_bits::<4>(20);
        self.queue.read_address.next = self.read_address.val();
        self.queued.next = self.queue.read_data.val();
        self.table.read_address.next = self.read_address.val();
        if self.enable.val() {
            self.product.d.next =
                self.rows.read_data.val().get_bits::<36>(0) * self.table.read_data.val().get_bits::<36>(0);
        }
        if self.clear.val() {
            self.product.d.next = 0.into();
        }
        self.result.next = self.product.q.val();
    }
}

fn datapath() -> Result<String> {
    let datapath = Datapath {
        clock: Signal::default(),
        enable: Signal::default(),
        clear: Signal::default(),
        write_address: Signal::default(),
        read_address: Signal::default(),
        result: Signal::default(),
        rows: Ram::new(10),
        queue: LutRam::new(4),
        table: Rom::new(10, |address| U::wrapping(address * 40_503)),
        product: DFF::default(),
        queued: Signal::default(),
    };
    Ok(block_verilog(&datapath, "datapath")?)
}

#[test]
fn memories_multipliers_enables_and_resets_cost_no_extra_logic() -> Result<()> {
    let flow =
        Flow { tools: tools()?, target: Target::Ecp5, clock: ClockTarget::Narrow, seeds: 2, endpoints: 1 };
    let report = flow.run("datapath".into(), &datapath()?, Workshop::new()?.0.path())?;
    let area = report.area;
    assert_eq!((area.block_rams, area.multipliers, area.flip_flops), (2, 1, 36));
    // A 16 × 4 RAM takes six, and nextpnr adds one for each constant.
    assert!((6..=8).contains(&area.luts), "{report}");

    let timing = report.timing.expect("the design was routed");
    assert_eq!(timing.mhz, timing.seeds_mhz[0].min(timing.seeds_mhz[1]));
    let primitives: Vec<_> = timing.critical_path.iter().map(|hop| hop.primitive.as_str()).collect();
    assert_eq!(primitives, ["DP16KD", "MULT18X18D", "TRELLIS_FF"]);
    assert!((timing.critical_path[2].at_ns * timing.mhz - 1_000.0).abs() < 1.0);
    assert_eq!(timing.slowest[0].name, "product");
    Ok(())
}

#[test]
fn memories_map_to_block_ram_on_ultrascale_plus() -> Result<()> {
    let flow = Flow {
        tools: tools()?,
        target: Target::UltrascalePlus,
        clock: ClockTarget::Narrow,
        seeds: 0,
        endpoints: 0,
    };
    let report = flow.run("datapath".into(), &datapath()?, Workshop::new()?.0.path())?;
    assert_eq!(report.area.block_rams, 2, "{report}");
    Ok(())
}
