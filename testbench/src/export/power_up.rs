//! Which outputs may depend on what the registers and memories held at power-up: only those that mean nothing.

use super::machine::Machine;
use super::{Vectors, words};
use crate::blocks::{meter, record, selector, tracker};
use crate::recording::Recording;
use crate::{devices, programs, random};
use anyhow::{Context, Result};
use rnic_cc::Build;
use rnic_cc::export::Top;
use rnic_cc::export::netlist::Netlist;
use rnic_cc::multipath::{Standalone, TrackerSizes};
use rnic_cc::registers::Parameters;
use rnic_cc_cosim::driver::flat::FlatDevice;
use rnic_cc_cosim::driver::{EventDriver, Level::Rtl};

const CLOCKS: u64 = 4_000;

/// A design, and a run of it that starts with one clock of reset.
pub struct Case {
    pub name: String,
    pub netlist: Netlist,
    pub vectors: Vectors,
}

/// Each top with each option, and the blocks beside the core. The first is a full core.
pub fn cases() -> Result<Vec<Case>> {
    let core =
        |top: Top, build, vectors| Case { name: top.describe(build), netlist: top.netlist(build), vectors };
    let mut cases = vec![];
    for (top, build) in [
        (Top::Full, Build::new(16, 64)?),
        (Top::Full, Build::new(128, 512)?),
        (Top::Event, Build::new(2, 64)?),
        (Top::Full, Build::cached(64, 64, 8)?),
        (Top::Event, Build::cached(64, 64, 8)?),
        (Top::Inline, crate::inline::build(2, 64, |inline| inline.buffer_bytes = 16 << 10)),
    ] {
        cases.push(core(top, build, Vectors::of_traffic(top, build, 3, CLOCKS)?));
    }

    let program = programs::image("lmc-multipath").words().leak();
    let build = crate::inline::multipath_build(2, 128, |inline| {
        (inline.buffer_bytes, inline.reorder_bytes, inline.program) = (16 << 10, 32 << 10, program);
    });
    cases.push(core(Top::Inline, build, Vectors::of_traffic(Top::Inline, build, 3, CLOCKS)?));

    let build = Build::new(16, 64)?.with_engine(1)?;
    let (device, recording) = Recording::wrap(devices::event(build)?);
    programs::exercise(
        &mut EventDriver::with_device(device, build, Parameters::at_reset())?,
        build,
        1,
        4 * CLOCKS,
    )?;
    cases.push(core(Top::Event, build, Vectors::flatten(build, &recording.take())));

    let (qps, destinations, plain) = (16, 16, Build::default());
    let sizes = TrackerSizes { qps, window: 64, slots: 50 };
    let meter = record(Rtl.meter_device(qps)?, |device| meter::traffic(device, qps, 1, CLOCKS))?;
    let device = Rtl.selector_device(qps, destinations)?;
    let selector = record(device, |device| selector::traffic(device, (qps, destinations), 1, CLOCKS))?;
    let tracker = record(Rtl.tracker_device(sizes)?, |device| tracker::traffic(device, sizes, 1, CLOCKS))?;
    let blocks = [
        (Standalone::Meter { qps }, Vectors::flatten(plain, &meter)),
        (Standalone::Selector { qps, destinations }, Vectors::flatten(plain, &selector)),
        (Standalone::Tracker(sizes), Vectors::flatten(plain, &tracker)),
    ];
    cases.extend(blocks.map(|(block, vectors)| Case {
        name: block.to_string(),
        netlist: block.netlist(),
        vectors,
    }));
    Ok(cases)
}

/// Outputs that mean something only while another is not zero, beside the `valid` of their own record.
const QUALIFIED: [(&str, &str); 6] = [
    ("m_axis_tx_", "m_axis_tx_tvalid"),
    ("m_axis_rx_", "m_axis_rx_tvalid"),
    ("report_", "response_valid"),
    ("cache_due_", "cache_evicted_valid"),
    ("cache_woken", "cache_miss_valid"),
    ("release_slot", "release_exit"),
];

impl Vectors {
    /// As [`check`](Self::check), but for the fields of a record whose `valid` is low, and for all that is
    /// not a bus while `init_done` is low.
    pub fn check_meaningful(&self, outputs: impl IntoIterator<Item = Vec<Option<u64>>>) -> Result<()> {
        let names: Vec<_> = words(&self.outputs).map(|(pin, _)| pin.name.as_str()).collect();
        let qualifies = |qualifier: &str, name: &str| match qualifier.strip_suffix("valid") {
            _ if qualifier == name => false,
            _ if QUALIFIED.iter().any(|&(start, other)| other == qualifier && name.starts_with(start)) => {
                true
            }
            Some(record) => name.starts_with(record) && !name.ends_with("ready"),
            None => qualifier == "init_done" && !name.contains("_axi"),
        };
        let qualifiers: Vec<Vec<_>> = (names.iter())
            .map(|name| (0..names.len()).filter(|&other| qualifies(names[other], name)).collect())
            .collect();
        self.check(outputs.into_iter().zip(&self.clocks).map(|(mut seen, (_, expected))| {
            for ((seen, &right), qualifiers) in seen.iter_mut().zip(expected).zip(&qualifiers) {
                if qualifiers.iter().any(|&qualifier| expected[qualifier] == 0) {
                    *seen = Some(right);
                }
            }
            seen
        }))
    }
}

/// Requires the netlist to give the recorded outputs from each of `seeds` random states. The error names a
/// register or RAM that has a part in the difference.
pub fn replay(netlist: &Netlist, vectors: &Vectors, seeds: u64) -> Result<()> {
    let zeroed = Machine::new(netlist, &vectors.inputs, &vectors.outputs)?;
    let state = zeroed.state();
    let run = |seed, scrambled| {
        let mut machine = zeroed.clone();
        machine.scramble(scrambled, &mut random::seeded(seed));
        let tick =
            |(given, _): &(Vec<u64>, Vec<u64>)| machine.tick(given).iter().copied().map(Some).collect();
        vectors.check_meaningful(vectors.clocks.iter().map(tick))
    };
    run(0, 0)?;
    (0..seeds).try_for_each(|seed| {
        run(seed, state.len()).or_else(|_| {
            let last = Vec::from_iter(1..state.len()).partition_point(|&count| run(seed, count).is_ok());
            let net = &netlist.nets[state[last]];
            let path = netlist.scopes[net.scope].path.join(".");
            run(seed, last + 1).with_context(|| format!("`{}` of `{path}` is not reset", net.name))
        })
    })
}
