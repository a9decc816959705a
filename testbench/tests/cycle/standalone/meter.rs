use super::BOTH;
use anyhow::Result;
use rnic_cc_cosim::blocks::meter::{Reading, meter};
use rnic_cc_cosim::driver::Level;
use rnic_cc_testbench::blocks::meter::traffic;

#[test]
fn it_reads_the_larger_of_two_periods_and_counts_open_messages() -> Result<()> {
    // 1,024 bytes in a period of 4,096 ns are 2,000 Mb/s.
    const WRAP: u64 = 1 << 32;
    for level in BOTH {
        let mut meter = meter(level, 4, 12)?;
        for (now_ns, qp, bytes, ends, throughput_mbps, flows) in [
            (0, 0, 1_024, false, 2_000, 1),
            (4_095, 1, 2_048, false, 6_000, 2),
            (4_096, 1, 1_024, true, 6_000, 2),
            (5_000, 2, 4_096, true, 10_000, 2),
            (3 * 4_096, 0, 1, true, 1, 1),
            (WRAP - 1, 3, 2_048, false, 4_000, 1),
            (WRAP, 3, 512, false, 4_000, 1),
        ] {
            let reading = meter.packet(now_ns, qp, bytes, ends)?;
            assert_eq!(reading, Reading { throughput_mbps, flows }, "{level:?} at {now_ns} ns");
        }
    }
    Ok(())
}

#[test]
fn it_equals_the_model_at_a_packet_a_clock_across_resets() -> Result<()> {
    for qps in [2, 64] {
        let readings = traffic(Level::Rtl.meter_device(qps)?, qps, qps as u64, 72_000)?;
        assert!(readings.iter().any(|reading| reading.flows == qps as u32));
        // The reading stops at its most in a short period, and the sum of bytes in the longest.
        for most in [(1 << 24) - 1, 2_047_999] {
            assert!(readings.iter().any(|reading| reading.throughput_mbps == most), "{most}");
        }
    }
    Ok(())
}

#[test]
fn the_driver_refuses_what_the_block_cannot_hold() -> Result<()> {
    let level = Some(Level::Rtl);
    assert!(meter(level, 3, 12).is_err() && meter(level, 4, 17).is_err());
    assert!(meter(level, 4, 12)?.packet(0, 4, 1, true).is_err());
    Ok(())
}
