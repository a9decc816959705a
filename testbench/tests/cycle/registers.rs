//! The AXI4-Lite port against the register table. The bench checks the protocol.

use crate::support::*;
use anyhow::Result;
use rand::Rng;
use rnic_cc::ports::{Operation, QpState};
use rnic_cc::registers::{self, *};
use rnic_cc_testbench::random;

/// Every setting that only holds its value.
fn settings() -> impl Iterator<Item = (Register, Setting)> {
    registers::all()
        .filter(|&register| register != QP_COMMAND)
        .filter_map(|register| Some((register, register.setting?)))
}

#[test]
fn identity_and_reset_values_match_the_table() -> Result<()> {
    for width in WIDTHS {
        let mut bench = full_bench(width, &[], &[])?;
        let identity = counts(&mut bench, [ID, VERSION, BUILD_QPS, BUILD_WIDTH]);
        assert_eq!(identity, [u32::from_be_bytes(*b"RNCC"), 0x0001_0001, QPS, width as u32]);
        for (register, setting) in settings() {
            assert_eq!(bench.read(register)?, setting.reset, "{}", register.name);
        }
        for &counter in COUNTERS {
            assert_eq!(bench.read(counter)?, 0, "{}", counter.name);
        }
    }
    Ok(())
}

#[test]
fn settings_take_their_whole_range_and_refuse_the_rest() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    for (register, Setting { least, most, bits, .. }) in settings() {
        for value in [least, most] {
            assert!(bench.try_write(register.offset, value)?, "{} refused {value}", register.name);
            assert_eq!(bench.read(register)?, value, "{}", register.name);
        }
        let high_bits =
            [1u32.checked_shl(bits as u32), (bits < 32).then_some(1 << 31)].map(|bit| Some(bit? | least));
        for value in [least.checked_sub(1), most.checked_add(1)].into_iter().chain(high_bits).flatten() {
            assert!(!bench.try_write(register.offset, value)?, "{} took {value}", register.name);
        }
        assert_eq!(bench.read(register)?, most, "{}", register.name);
    }
    assert!(!bench.try_write(QP_COMMAND.offset, 4 | Operation::Start as u32)?);
    assert_eq!(bench.passes, []);
    Ok(())
}

#[test]
fn unmapped_and_read_only_offsets_give_slverr_and_change_nothing() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    let aliases = [0x400, 0x800].into_iter().flat_map(|page| [page, page + 0x5C, page + 0x100, page + 0x300]);
    for offset in (0..0x400).step_by(4).chain(aliases) {
        let register = registers::all().find(|register| register.offset == offset);
        let before = bench.try_read(offset)?;
        assert_eq!(before.is_some(), register.is_some(), "read of {offset:#x}");
        if register.is_none_or(|register| register.setting.is_none()) {
            assert!(!bench.try_write(offset, 1)?, "write to {offset:#x}");
            assert!(register.is_none() || bench.try_read(offset)? == before, "{offset:#x} changed");
        }
    }
    for (register, setting) in settings() {
        assert_eq!(bench.read(register)?, setting.reset, "{}", register.name);
    }
    Ok(())
}

#[test]
fn misaligned_accesses_give_slverr_and_change_nothing() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    for (register, value) in
        [(LINE_RATE_KBPS, 25_000_000), (QP_COMMAND, Operation::Start as u32), (RX_DATA, 0)]
    {
        let before = bench.read(register)?;
        for offset in (1..4).map(|byte| register.offset + byte) {
            assert!(!bench.try_write(offset, value)?, "write to {offset:#x}");
            assert_eq!(bench.try_read(offset)?, None, "read of {offset:#x}");
        }
        assert_eq!(bench.read(register)?, before, "{}", register.name);
    }
    assert_eq!(bench.passes, []);
    Ok(())
}

#[test]
fn address_and_data_may_come_in_either_order_beside_reads_and_stalls() -> Result<()> {
    let mut bench = full_bench(64, &[], &[])?;
    let rng = &mut random::seeded(1);
    let mut held: Vec<_> = settings().map(|(register, setting)| (register, setting, setting.reset)).collect();
    for round in 0..400 {
        bench.stall(if round < 100 { 0.0 } else { 0.5 }, round);
        let [written, read] = rand::seq::index::sample_array(rng, held.len()).unwrap();
        let (register, setting, value) = &mut held[written];
        *value = rng.random_range(setting.least..=setting.most);
        bench.ports.master.write(register.offset, *value, [rng.random_range(0..6), rng.random_range(0..6)]);
        bench.run(rng.random_range(0..8))?;
        assert_eq!(bench.read(held[read].0)?, held[read].2, "{}", held[read].0.name);
        assert!(bench.ports.master.written);
    }
    Ok(())
}

#[test]
fn context_reads_back_after_a_command() -> Result<()> {
    let to = connection(0x12_3455);
    let mut bench = full_bench(64, &[(INCREASE_BYTES, 1_000)], std::slice::from_ref(&to))?;
    bench.clock_ps = 0;
    let cut_ns = bench.world.now_ns as u32;
    bench.receive(cnp(&to));
    bench.settle()?;
    bench.skip(55_000)?;
    bench.sent(to.qp, 2_345);
    bench.settle()?;
    // A cut to half, then three steps of fast recovery: one by the timer and two by the byte counter.
    let context = [9_375_000, 10_000_000, (1 << 17) - (1 << 9), 345, 1 | 2 << 8];
    let fields = [QP_RATE_KBPS, QP_TARGET_KBPS, QP_ALPHA, QP_BYTE_COUNT, QP_STAGES];
    assert!(bench.command(Operation::Read, to.qp)?);
    assert_eq!(counts(&mut bench, fields), context);
    assert_eq!(counts(&mut bench, [QP_STATUS, QP_TIMER_NS]), [QpState::Active as u32, cut_ns + 110_000]);
    assert!(bench.command(Operation::Fail, to.qp)?);
    bench.skip(1_000_000)?;
    assert!(!bench.command(Operation::Read, to.qp + QPS)?);
    assert_eq!(bench.read(QP_STATUS)?, 4 | QpState::Error as u32);
    assert!(bench.command(Operation::Read, to.qp)?);
    assert_eq!((counts(&mut bench, fields), bench.read(QP_STATUS)?), (context, QpState::Error as u32));
    Ok(())
}
