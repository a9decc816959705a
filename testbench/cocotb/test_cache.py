"""The core with a context cache, in front of cocotbext-axi's RAM."""

import random
from typing import Any

import cocotb
from cocotbext.axi import AxiBus, AxiRam

from nic import ECN_MARKED, HEADER, Connection, Nic, now_ns, stalls

BASE = 0x1_4000_0000
SIZE = 256 * HEADER["BUILD_QPS_VALUE"]
# Six QPs of one set, which has four ways.
FIRST, *RIVALS = (Connection(qp=qp, peer_qp=0x1000 + qp) for qp in range(2, 14, 2))

test = cocotb.test(timeout_time=100, timeout_unit="us")


async def with_ram(dut: Any) -> tuple[Nic, AxiRam]:
    ram = AxiRam(AxiBus.from_prefix(dut, "m_axi"), dut.clk, dut.rst, size=1 << 34)
    # The memory needs no clearing.
    ram.write(BASE, random.randbytes(SIZE))
    writes, reads = ram.write_if, ram.read_if
    for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
        channel.set_pause_generator(stalls())
    nic = await Nic.reset(dut)
    await nic.write("CACHE_BASE_HIGH", BASE >> 32)
    await nic.write("CACHE_BASE_LOW", BASE & 0xFFFF_FFFF)
    return nic, ram


async def evict_first(nic: Nic) -> None:
    for connection in RIVALS:
        await nic.start(connection)
    await nic.settle()
    assert await nic.read("CACHE_EVICTIONS") >= 2


@test
async def an_evicted_qp_keeps_its_rate_and_its_peer(dut: Any) -> None:
    nic, ram = await with_ram(dut)
    await nic.start(FIRST)
    await nic.rx.send(FIRST.cnp())
    await nic.settle()
    await evict_first(nic)

    await nic.rx.send(FIRST.data(ECN_MARKED))
    assert bytes(await nic.cnps.recv()) == FIRST.cnp_to_peer()
    await nic.write("QP_NUMBER", FIRST.qp)
    await nic.write("QP_COMMAND", HEADER["COMMAND_READ"])
    assert abs(await nic.read("QP_RATE_KBPS") / HEADER["LINE_RATE_KBPS_RESET"] - 0.5) < 1e-5
    assert not any(ram.read(BASE - SIZE, SIZE) + ram.read(BASE + SIZE, SIZE))


@test
async def an_evicted_qp_gets_its_permit_when_its_debt_is_paid(dut: Any) -> None:
    nic, _ = await with_ram(dut)
    await nic.write("PACER_CREDIT_NS", 0)
    await nic.start(FIRST)
    await nic.permits.get()
    size = 20_000
    due_ns = now_ns() + size * 8 * 1_000_000 / HEADER["LINE_RATE_KBPS_RESET"]
    await nic.report_sent(FIRST.qp, size)
    await evict_first(nic)
    assert now_ns() < due_ns

    while (permit := await nic.permits.get()).qp != FIRST.qp:
        pass
    # The pacer may be 0.4% short.
    assert due_ns - 64 <= permit.ns < due_ns + 2_000
