"""The exported core as an integrator meets it: registers, frames, rates and permits."""

from typing import Any

import cocotb
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiResp

from nic import CLOCK_NS, ECN_CAPABLE, ECN_MARKED, HEADER, Connection, Nic, now_ns

FIRST = Connection(qp=0x012345, peer_qp=0xABCDEF)
SECOND = Connection(qp=0x000102, peer_qp=0x000777)
LINE_RATE_KBPS = HEADER["LINE_RATE_KBPS_RESET"]

test = cocotb.test(timeout_time=50, timeout_unit="us")


@test
async def registers_name_the_core_and_refuse_values_out_of_range(dut: Any) -> None:
    nic = await Nic.reset(dut)
    assert (await nic.read("ID")).to_bytes(4, "big") == b"RNCC"
    assert await nic.read("BUILD_WIDTH") == len(dut.s_axis_rx_tdata)
    await nic.write("LINE_RATE_KBPS", 25_000_000)
    assert await nic.try_write("LINE_RATE_KBPS", HEADER["LINE_RATE_KBPS_MAX"] + 1) == AxiResp.SLVERR
    assert await nic.read("LINE_RATE_KBPS") == 25_000_000


@test
async def each_marked_qp_sends_its_peer_one_cnp_in_a_window(dut: Any) -> None:
    nic = await Nic.reset(dut)
    await nic.start(FIRST)
    await nic.start(SECOND)
    await nic.rx.send(SECOND.data(ECN_CAPABLE))
    for connection in (FIRST, SECOND, FIRST):
        await nic.rx.send(connection.data(ECN_MARKED))
    for connection in (FIRST, SECOND):
        assert bytes(await nic.cnps.recv()) == connection.cnp_to_peer()
    await nic.settle()
    assert nic.cnps.empty()
    assert await nic.read("MARKS_WAITING") == 1


@test
async def a_cnp_halves_the_rate_and_permits_keep_to_it(dut: Any) -> None:
    nic = await Nic.reset(dut)
    await nic.write("PACER_CREDIT_NS", 0)
    await nic.start(FIRST)
    assert await nic.rates.get() == (FIRST.qp, LINE_RATE_KBPS)
    assert (await nic.permits.get()).qp == FIRST.qp

    # Alpha starts at 1, and a cut takes alpha / 2 off the rate.
    await nic.rx.send(FIRST.cnp())
    qp, kbps = await nic.rates.get()
    assert qp == FIRST.qp
    assert abs(kbps - LINE_RATE_KBPS / 2) < LINE_RATE_KBPS / 100_000

    size = 1024
    due_ns = now_ns() + size * 8 * 1_000_000 / kbps
    await nic.report_sent(FIRST.qp, size)
    permit = await nic.permits.get()
    assert permit.qp == FIRST.qp
    assert due_ns <= permit.ns < due_ns + 64 * CLOCK_NS


@test
async def a_frame_with_a_bad_icrc_is_counted_and_not_answered(dut: Any) -> None:
    nic = await Nic.reset(dut)
    await nic.start(FIRST)
    frame = bytearray(FIRST.data(ECN_MARKED))
    frame[-10] ^= 1
    await nic.rx.send(frame)
    await nic.settle()
    # A counter shows an event at its next turn, one in 32 clocks.
    await ClockCycles(dut.clk, 40)
    assert await nic.read("RX_BAD_ICRC") == 1
    assert await nic.read("RX_MARKED") == 0
    assert nic.cnps.empty()
