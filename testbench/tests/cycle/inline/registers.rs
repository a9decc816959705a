//! Commands, the port, byte strobes and the interrupt.

use super::*;
use rnic_cc::registers::*;
use rnic_cc_cosim::driver::setup_for;
use rnic_cc_frames::frame::cnp_from;
use rnic_cc_testbench::random;

const UC_SEND_ONLY: u8 = 0x24;

#[test]
fn a_uc_qp_that_the_port_or_the_registers_open_is_paced_counted_and_closed() -> Result<()> {
    let mut bench = bench(4)?;
    bench.write(CNP_WINDOW_NS, 0)?;
    for seed in 0..6 {
        let on = Connection {
            traffic_class: 2,
            ..random::connection(&mut random::seeded(seed), 0x50_0000 << (seed % 2))
        };
        let open = |bench: &mut InlineBench| match seed % 2 {
            0 => bench.request(&on, false),
            _ => setup_for(&on)?
                .into_iter()
                .try_for_each(|(register, value)| bench.write(register, value))
                .and_then(|()| bench.command(Operation::Start, on.qp)),
        };
        assert_eq!([open(&mut bench)?, open(&mut bench)?], [true, false]);
        bench.to_mac.clear();
        for _ in 0..3 {
            bench.from_mac.push(Packet { opcode: UC_SEND_ONLY, ..Packet::to(&on) }.marked().bytes());
            bench.run(60)?;
        }
        cut(&mut bench, &on, 2)?;
        assert!(cnps(&bench).iter().all(|cnp| cnp.bytes == cnp_from(&on, &Setup::at_reset())));
        assert_eq!(rate_kbps(&mut bench, on.qp)?, 25_000_000);
        assert_eq!(
            bench.counts([QP_MARKS, QP_CNPS_SENT, QP_CNPS_RECEIVED, QP_FOUND_NUMBER])?,
            [3, 3, 2, on.qp]
        );
        assert_eq!(bench.read(QP_ROW)?, 3 << 16 | bench.rows[&on.qp] as u32);

        let held = bench.read(TX_HELD)?;
        (0..20).for_each(|_| {
            bench
                .from_stack
                .push(Packet { opcode: UC_SEND_ONLY, ..Packet::from_local(&on) }.payload(1_024).bytes())
        });
        bench.drain()?;
        assert!(bench.read(TX_HELD)? > held + 5);
        let close = |bench: &mut InlineBench| match seed % 3 {
            0 => bench.command(Operation::Reset, on.qp),
            _ => bench.request(&on, true),
        };
        assert_eq!([close(&mut bench)?, close(&mut bench)?, bench.rows.is_empty()], [true, false, true]);
    }
    Ok(())
}

#[test]
fn a_command_takes_over_a_learnt_qp_and_the_rows_can_be_listed() -> Result<()> {
    let (mut bench, [first, second]) = (bench(4)?, [1, 2].map(to_peer));
    exchange(&mut bench, &first, 0)?;
    send(&mut bench, &second, 9_000_000, 0);
    bench.run(LEARNING_CLOCKS)?;
    assert!(bench.request(&Connection { traffic_class: 2, ..first }, false)?);
    bench.write(QP_BY_ROW, 1)?;
    let mut listed = vec![];
    for row in 0..5 {
        if bench.command(Operation::Read, row)? {
            let [flags, peer_qp, peer] = bench.counts([QP_ROW, QP_FOUND_PEER_NUMBER, QP_FOUND_PEER_IP])?;
            listed.push((flags >> 16, peer_qp, peer));
        }
    }
    assert_eq!(listed, [(0, 0x102, 0xC000_0202), (3, 0x101, 0xC000_0202)]);
    Ok(())
}

#[test]
fn a_write_changes_only_the_bytes_of_its_strobes_and_the_result_is_checked() -> Result<()> {
    let mut bench = bench(2)?;
    bench.write(QP_LOCAL_IP0, 0x1122_3344)?;
    for (strobes, expected) in [(0b0000, 0x1122_3344), (0b0010, 0x1122_CC44), (0b1001, 0xAA22_CCDD)] {
        assert!(bench.write_at(QP_LOCAL_IP0.offset, 0xAABB_CCDD, strobes)?);
        assert_eq!(bench.read(QP_LOCAL_IP0)?, expected);
    }
    assert!(
        bench.write_at(CNP_HOP_LIMIT.offset, 0xFFFF_FF05, 0b0001)?
            && !bench.write_at(CNP_HOP_LIMIT.offset, 0x100, 0b0010)?
    );
    assert_eq!(
        bench.counts([CNP_HOP_LIMIT, BUILD_BUFFER, BUILD_CLOCK_KHZ, LINE_RATE_KBPS])?,
        [5, 65_536, 250_000, 100_000_000]
    );
    Ok(())
}

#[test]
fn an_error_raises_the_interrupt_until_it_is_cleared_or_masked() -> Result<()> {
    let mut bench = bench(2)?;
    let mut damaged = Packet::to(&to_peer(1)).bytes();
    *damaged.last_mut().unwrap() ^= 1;
    for (register, value) in [(IRQ_CLEAR, 2), (IRQ_ENABLE, 1)] {
        assert!(!bench.outputs.irq);
        bench.from_mac.push(damaged.clone());
        bench.run(20)?;
        bench.write(IRQ_CLEAR, 1)?;
        assert!(bench.outputs.irq && bench.read(IRQ_STATUS)? == 2);
        bench.write(register, value)?;
        bench.run(2)?;
    }
    assert!(!bench.outputs.irq && bench.read(IRQ_STATUS)? == 2);
    Ok(())
}

#[test]
fn learning_can_be_switched_off() -> Result<()> {
    let mut bench = bench(2)?;
    bench.write(LEARNING, 0)?;
    exchange(&mut bench, &to_peer(1), 0)?;
    assert_eq!(bench.counts([QPS_LEARNED, TX_UNPACED])?, [0, 1]);
    Ok(())
}
