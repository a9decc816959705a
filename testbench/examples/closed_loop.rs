//! One QP at 100 Gb/s in a closed loop around the RTL at 250 MHz, beside the model, which takes no time.
//!
//! With no arguments it runs each built-in program on an idle path and behind a bottleneck. Else give a
//! built-in program or a file, the round trip in ns, the hops, the bottleneck in Gb/s and the duration in µs.

use anyhow::{Context, Result, bail};
use rnic_cc_lang::{BUILT_IN, Program};
use rnic_cc_testbench::path::Path;

fn row(name: &str, path: Path, duration_us: u64) -> Result<()> {
    let program = match Program::built_in(name) {
        Some(program) => program,
        None => Program::compile(
            name,
            &std::fs::read_to_string(name).with_context(|| format!("cannot read {name}"))?,
        )?,
    };
    let rtl = path.run(&mut path.rtl(&program)?, 1_000 * duration_us)?;
    let model = path.run(&mut path.ideal(&program)?, 1_000 * duration_us)?;
    let [rtl, model] = [rtl, model]
        .map(|figures| format!("{:5.1} Gb/s, {:6.1} KB", figures.gbps, figures.mean_queue_bytes / 1e3));
    let Path { rtt_ns, hops, bottleneck_gbps } = path;
    println!("{name:15} {rtt_ns:5} ns, {hops} hops, {bottleneck_gbps:3} Gb/s:  RTL {rtl};  model {model}");
    Ok(())
}

fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => BUILT_IN.iter().try_for_each(|(name, _)| {
            row(name, Path { rtt_ns: 2_000, hops: 5, bottleneck_gbps: 100.0 }, 200)?;
            row(name, Path { rtt_ns: 8_000, hops: 3, bottleneck_gbps: 60.0 }, 400)
        }),
        [name, rtt_ns, hops, gbps, duration_us] => {
            let path = Path { rtt_ns: rtt_ns.parse()?, hops: hops.parse()?, bottleneck_gbps: gbps.parse()? };
            row(name, path, duration_us.parse()?)
        }
        _ => bail!("give no arguments, or PROGRAM RTT_NS HOPS GBPS DURATION_US"),
    }
}
