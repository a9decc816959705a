"""The NIC around the core: clock, time, bus models and a small driver."""

import logging
import os
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.queue import Queue
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)
from scapy.contrib.roce import BTH, cnp
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Packet, Raw

CLOCK_NS = 4
TAP_PAYLOAD = ("tdata", "tkeep", "tlast", "tuser")
ROCE_PORT = 4791
ECN_CAPABLE = 0b10
ECN_MARKED = 0b11
LOCAL_MAC, LOCAL_IP = "02:00:00:00:00:01", "192.0.2.1"
PEER_MAC, PEER_IP = "02:00:00:00:00:02", "192.0.2.2"


def read_header(path: Path) -> dict[str, int]:
    """The numbers that the exported C header defines, without their prefix."""
    defines = re.findall(r"^#define RNIC_CC_(\w+) (\w+)u$", path.read_text(), re.MULTILINE)
    return {name: int(value, 0) for name, value in defines}


HEADER = read_header(Path(os.environ["RNIC_CC_HEADER"]))


@dataclass(frozen=True)
class Connection:
    qp: int
    peer_qp: int

    def data(self, ecn: int) -> bytes:
        """An RC SEND from the peer."""
        return from_peer(ecn, BTH(opcode=0x04, dqpn=self.qp) / Raw(bytes(range(100))))

    def cnp(self) -> bytes:
        return from_peer(ECN_CAPABLE, cnp(self.qp))

    def cnp_to_peer(self) -> bytes:
        """Scapy works out the lengths, the IP checksum and the ICRC."""
        ip = IP(
            src=LOCAL_IP,
            dst=PEER_IP,
            flags="DF",
            tos=HEADER["CNP_TRAFFIC_CLASS_RESET"],
            ttl=HEADER["CNP_HOP_LIMIT_RESET"],
            id=HEADER["CNP_IP_ID_RESET"],
        )
        udp = UDP(sport=HEADER["CNP_SOURCE_PORT_RESET"], dport=ROCE_PORT, chksum=0)
        return bytes(Ether(src=LOCAL_MAC, dst=PEER_MAC) / ip / udp / cnp(self.peer_qp))


def from_peer(ecn: int, transport: Packet) -> bytes:
    ip = IP(src=PEER_IP, dst=LOCAL_IP, tos=ecn, flags="DF")
    return bytes(Ether(src=PEER_MAC, dst=LOCAL_MAC) / ip / UDP(sport=0xC000, dport=ROCE_PORT) / transport)


@dataclass(frozen=True)
class Permit:
    qp: int
    ns: int


def stalls() -> Iterator[bool]:
    """Follows cocotb's seed."""
    while True:
        yield random.random() < 0.5


class Nic:
    """Use `Nic.reset`, which returns once the core is ready."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
        # The tap has no tready, so the source sends a beat on every clock.
        self.rx = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_rx"), dut.clk, dut.rst)
        self.cnps = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_cnp"), dut.clk, dut.rst)
        self.cnps.set_pause_generator(stalls())
        self.registers.write_if.b_channel.set_pause_generator(stalls())
        self.registers.read_if.r_channel.set_pause_generator(stalls())
        self.rates: Queue[tuple[int, int]] = Queue()
        self.permits: Queue[Permit] = Queue()

    @classmethod
    async def reset(cls, dut: Any) -> "Nic":
        dut.rst.value = 1
        dut.now_ns.value = 0
        dut.sent_valid.value = 0
        dut.sent_qp.value = 0
        dut.sent_bytes.value = 0
        nic = cls(dut)
        # The stream model leaves these at X until its first transfer.
        for name in TAP_PAYLOAD:
            getattr(nic.rx.bus, name).value = 0
        Clock(dut.clk, CLOCK_NS, "ns").start(start_high=False)
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        await RisingEdge(dut.init_done)
        cocotb.start_soon(nic._each_clock())
        return nic

    async def _each_clock(self) -> None:
        dut = self.dut
        while True:
            await RisingEdge(dut.clk)
            dut.now_ns.value = now_ns()
            if dut.rate_valid.value:
                self.rates.put_nowait((int(dut.rate_qp.value), int(dut.rate_kbps.value)))
            if dut.permit_valid.value:
                self.permits.put_nowait(Permit(int(dut.permit_qp.value), now_ns()))

    async def read(self, register: str) -> int:
        reply = await self.registers.read(HEADER[register], 4)
        assert reply.resp == AxiResp.OKAY, f"reading {register} was refused"
        return int.from_bytes(reply.data, "little")

    async def try_write(self, register: str, value: int) -> AxiResp:
        reply = await self.registers.write(HEADER[register], value.to_bytes(4, "little"))
        return reply.resp

    async def write(self, register: str, value: int) -> None:
        assert await self.try_write(register, value) == AxiResp.OKAY, f"{register} refused {value}"

    async def start(self, connection: Connection) -> None:
        await self.write("QP_NUMBER", connection.qp)
        await self.write("QP_PEER_NUMBER", connection.peer_qp)
        await self.write("QP_TRAFFIC_CLASS", ECN_CAPABLE)
        for end, mac, ip in (("LOCAL", LOCAL_MAC, LOCAL_IP), ("PEER", PEER_MAC, PEER_IP)):
            high, low = divmod(int(mac.replace(":", ""), 16), 1 << 32)
            await self.write(f"QP_{end}_MAC_HIGH", high)
            await self.write(f"QP_{end}_MAC_LOW", low)
            await self.write(f"QP_{end}_IP0", int(IPv4Address(ip)))
        await self.write("QP_COMMAND", HEADER["COMMAND_START"])

    async def report_sent(self, qp: int, size: int) -> None:
        dut = self.dut
        dut.sent_valid.value = 1
        dut.sent_qp.value = qp
        dut.sent_bytes.value = size
        await RisingEdge(dut.clk)
        while not dut.sent_ready.value:
            await RisingEdge(dut.clk)
        dut.sent_valid.value = 0

    async def settle(self) -> None:
        """Waits until the frames sent so far have had all of their effects."""
        await self.rx.wait()
        await ClockCycles(self.dut.clk, 4)
        while self.dut.activity_busy.value:
            await RisingEdge(self.dut.clk)


def now_ns() -> int:
    return int(get_sim_time("ns"))
