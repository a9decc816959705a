//! Clocks from the edge that takes a frame's last beat to the edge that can take its effect.

use crate::support::*;
use anyhow::Result;
use rnic_cc::ports::Cause;
use rnic_cc_model::nic::Connection;

const MARK_TO_CNP_CLOCKS: u64 = 16;
const CNP_TO_RATE_CLOCKS: u64 = 24;

#[test]
fn cnp_follows_its_mark_within_16_clocks_and_the_new_rate_its_cnp_within_24() -> Result<()> {
    let tagged = Connection { tags: vec![0x88A8_0001, 0x8100_0002], ..over_ipv6(connection(2)) };
    let connections = [connection(1), tagged];
    for build in frame_builds() {
        let (width, mut bench) = (build.width(), bench_of(build, &[], &connections)?);
        for (index, to) in connections.iter().enumerate() {
            for frame in [marked, cnp] {
                bench.receive(frame(to));
                bench.run(100)?;
            }
            let arrivals = &bench.ports.arrivals[2 * index..];
            let to_cnp = bench.ports.cnps[index].clock - arrivals[0].clock;
            let to_rate = bench.changes(to.qp, Cause::Cut)[0].clock - arrivals[1].clock;
            println!("{width} bits, from {}: mark to CNP {to_cnp} clocks, CNP to rate {to_rate}", to.peer_ip);
            assert!(
                to_cnp <= MARK_TO_CNP_CLOCKS && to_rate <= CNP_TO_RATE_CLOCKS,
                "{to_cnp} and {to_rate} clocks"
            );
        }
    }
    Ok(())
}

#[test]
fn the_core_is_busy_without_a_gap_from_a_frame_to_its_effect() -> Result<()> {
    let to = connection(1);
    for frame in [marked, cnp] {
        let mut bench = full_bench(512, &[], std::slice::from_ref(&to))?;
        bench.settle()?;
        bench.receive(frame(&to));
        bench.run_until("become busy", |bench| bench.outputs.activity.busy)?;
        bench.run_until("come to rest", |bench| !bench.outputs.activity.busy)?;
        assert_eq!(bench.ports.cnps.len() + bench.changes(to.qp, Cause::Cut).len(), 1);
    }
    Ok(())
}
