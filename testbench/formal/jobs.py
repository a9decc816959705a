"""The proofs: what each is built from, and a fault in the Verilog that it has to find."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Method(Enum):
    PDR = auto()
    INDUCTION_ON_BITS = auto()
    """In ABC, which is far quicker than Z3 on control logic."""
    INDUCTION_BY_CLAIM = auto()
    """In ABC too, but at the full depth alone, and one claim after another: for many claims that build up."""
    INDUCTION_ON_WORDS = auto()
    """In Z3."""
    BOUNDED = auto()
    """For `depth` clocks from the reset only."""


@dataclass(frozen=True)
class Fault:
    """In `rnic_cc_<module>`, what matches `pattern` becomes `replacement`."""

    module: str
    pattern: str
    replacement: str


@dataclass(frozen=True)
class Job:
    name: str
    harness: str
    """The top module, in the file of that name."""
    fault: Fault
    method: Method = Method.PDR
    depth: int = 1
    """Of an induction, or the bound."""
    core: str = "--qps 2"
    """The flags of `export`."""
    defines: dict[str, int | str] = field(default_factory=dict)
    includes: tuple[str, ...] = ()
    before_flattening: tuple[str, ...] = ()
    after_flattening: tuple[str, ...] = ()


def tied(module: str, port: str, value: str) -> Fault:
    """Ties a port of the children of `module` to `value`."""
    return Fault(module, rf"\.{port}\(.*\)", f".{port}({value})")


def loaded(module: str, register: str, value: str) -> Fault:
    return Fault(module, rf"{register} <= .*;", f"{register} <= {value};")


def cut(*blocks: str) -> tuple[str, ...]:
    """Lets the outputs of each block of the update pipeline take any value on every clock."""
    return tuple(f"cutpoint t:rnic_cc_events_pipeline_{block}" for block in blocks)


def free(*signals: str) -> tuple[str, ...]:
    """Lets each signal take any value on every clock."""
    return tuple(f"cutpoint w:dut.{signal}" for signal in signals)


def ram_words(rows: int, ram: str = "ram") -> str:
    return ",".join(f"dut.{ram}[{row}]" for row in reversed(range(rows)))


def fifo(name: str, module: str, address_bits: int, width: int) -> Job:
    return Job(
        name,
        "fifo",
        Fault(module, "read_after != write_at", "read_at != write_at"),
        Method.INDUCTION_ON_BITS,
        depth=3,
        core=f"--qps {1 << address_bits}",
        defines={"FIFO": f"rnic_cc_{module}", "ADDRESS_BITS": address_bits, "WIDTH": width},
        before_flattening=("memory_map",),
        after_flattening=(f"connect -nounset -set words {ram_words(1 << address_bits)}",),
    )


def forwarding(name: str, module: str, bit: str) -> Job:
    defines: dict[str, int | str] = {
        "RAM": f"rnic_cc_{module}",
        "NEW": f"changed_{bit}",
        "OLD": f"current_{bit}",
    }
    return Job(name, "forwarding", loaded(module, "bypassed", "1'b0"), defines=defines)


def port(width: int, most_frames: int, addresses: int | None = None) -> Job:
    """The data that is watched is that of the last lane, which runs its own copy of the handshake."""
    lane = width // 64 - 1
    tready = ",".join(f".tready_{each}(tready)" for each in range(lane + 1))
    return Job(
        f"port_{width}" + ("_shared" if addresses else ""),
        "builder",
        tied("transmit", f"tready_{lane}", "1'b1"),
        core=f"--qps 2 --width {width}" + (f" --addresses {addresses}" if addresses else ""),
        defines={"LIMIT": most_frames, "TDATA": f"tdata_{lane}", "TKEEP": f"tkeep_{lane}", "TREADY": tready},
        before_flattening=("cutpoint t:rnic_cc_transmit_composer",),
    )


# The CNP engine's choices that safety must not depend on.
CHOICES = ("service_idle", "service_full", "u_rows.favoured")
TURNS = ("service_turn_valid", "service_turn_qp", "service_turn_preferred", "service_goes_first")
CACHED = "--top event --qps 16 --cache 8"
# The wire of the harness that shows each of the tracker's RAMs, and the RAM's rows.
TRACKER_RAMS = {
    "heads": (2, "u_heads.u_ram.ram"),
    "lows": (2, "u_classifier.u_lows.ram"),
    "words": (4, "u_bitmap.u_words.ram"),
    "evens": (2, "u_bitmap.u_even.ram"),
    "odds": (2, "u_bitmap.u_odd.ram"),
    "slots": (32, "u_slots.banks_0"),
    "backlogs": (2, "u_poller.u_backlogs.ram"),
    "queue": (2, "u_poller.u_queue.ram"),
}

JOBS = (
    fifo("fifo_2", "events_cnp_engine_service_normal", 1, 24),
    fifo("fifo_64", "events_cnp_engine_service_normal", 6, 24),
    Job(
        "small_fifo",
        "small_fifo",
        loaded("cache_store_memory_writer_results", "read_at", "write_at"),
        Method.INDUCTION_ON_BITS,
        depth=2,
        core=CACHED,
        before_flattening=("memory_map",),
        after_flattening=(f"connect -nounset -set words {ram_words(16)}",),
    ),
    forwarding("forward_rows", "events_cnp_engine_rows_states", "ecn_enabled"),
    forwarding("forward_events", "events_pipeline_coalescer_pending", "flags_ecn_enabled"),
    Job("retries", "retries", loaded("events_pipeline_arbiter", "almost_full", "1'b0")),
    Job(
        "scanner",
        "scanner",
        loaded("events_pipeline_timers_scanner", "group_in_use", "1'b0"),
        core="--qps 4",
        before_flattening=("memory_map",),
    ),
    Job(
        "queues",
        "engine",
        tied("events_cnp_engine_rows", "changed_in_normal", "1'b0"),
        defines={"QUEUES": 1},
        after_flattening=free(*CHOICES, "u_service.may_turn"),
    ),
    port(64, most_frames=4),
    port(64, most_frames=4, addresses=2),
    port(128, most_frames=8),
    port(512, most_frames=16),
    port(1024, most_frames=16),
    Job(
        "registers",
        "registers",
        loaded("registers_port", "reply_rdata", "read_back"),
        after_flattening=free("rules_read_value", "rules_read_code", "copies_read"),
    ),
    Job(
        "rates",
        "rates",
        loaded("events_dcqcn_rates", "averaged_to_min_rate", "1'b0"),
        Method.INDUCTION_ON_WORDS,
        depth=11,
        before_flattening=(
            *(f"cutpoint t:rnic_cc_events_dcqcn_{block}" for block in ("alpha", "timers")),
            "techmap -map products.v t:$mul",
            "memory_map",
        ),
        # Whether an increase releases the QP has no bearing on the range.
        after_flattening=free("u_rates.cut_releasing_target_kbps"),
    ),
    Job(
        "window",
        "engine",
        tied("events_cnp_engine_rows", "changed_in_window", "1'b0"),
        defines={"WINDOW": 1},
        # With turns for any row at any time, the service queues have no part in this.
        after_flattening=(*free(*CHOICES, *TURNS), "chformal -remove c:*u_service*"),
    ),
    Job(
        "window_time",
        "windows",
        loaded("events_cnp_engine_windows", "end_ns", "open_head_start_ns"),
        Method.INDUCTION_ON_WORDS,
        depth=6,
    ),
    Job(
        "defer",
        "engine",
        loaded("events_cnp_engine_service", "credit", "1'b0"),
        Method.INDUCTION_ON_BITS,
        depth=58,
        defines={"DEFER": 1, "BOUND": 56},
        includes=("defer.svh",),
        before_flattening=("memory_map",),
    ),
    Job(
        "coalescer",
        "coalescer",
        loaded("events_ram_store_pipeline_owners", "compared_valid", "1'b1"),
        Method.INDUCTION_ON_BITS,
        depth=14,
        before_flattening=("memory_map",),
    ),
    Job(
        "contexts",
        "contexts",
        loaded("events_pipeline_hazards", "same_row", "12'd1"),
        before_flattening=cut("arbiter", "coalescer_pending", "pacer", "timers"),
    ),
    Job(
        "swap",
        "swap",
        loaded("pipeline_coalescer", "next_update_valid", "1'b1"),
        core=CACHED,
        before_flattening=(
            *(f"cutpoint t:rnic_cc_pipeline_{block}" for block in ("arbiter", "coalescer_pending", "pacer")),
            *(
                f"cutpoint t:rnic_cc_cache_store_swapper_{block}"
                for block in ("jobs", "cnp_states", "pipeline_tokens", "pause")
            ),
        ),
    ),
    Job(
        "order",
        "order",
        loaded("cache_store_memory_reader", "in_order", "1'b1"),
        Method.INDUCTION_ON_BITS,
        depth=4,
        core=CACHED,
        before_flattening=tuple(
            f"cutpoint t:rnic_cc_cache_store_memory_reader_{queue}"
            for queue in ("fills", "headers", "bodies")
        ),
    ),
    Job(
        "write_back",
        "write_back",
        tied("cache_store_memory", "value", "1'b1"),
        core=CACHED,
        defines={"AT_ONCE": 1},
        before_flattening=tuple(
            f"cutpoint t:rnic_cc_cache_store_memory_{block}"
            for block in ("summary", "scanner", "port_unsent", "port_errors")
        ),
        after_flattening=free("u_reader.in_order"),
    ),
    Job(
        "shaper",
        "shaper",
        tied("shaper", "advance_0", "1'b1"),
        Method.BOUNDED,
        depth=41,
        core="--top inline --qps 2 --width 512 --buffer 16KiB",
    ),
    Job(
        "qp_queues",
        "shaper",
        Fault("shaper_dispatcher", r"\(queued_value\)", "(1'b0)"),
        Method.BOUNDED,
        depth=55,
        defines={"BEATS": 6},
        core="--top inline --qps 2 --width 512 --buffer 16KiB",
    ),
    Job(
        "remover",
        "remover",
        loaded("receiver_removers_0", "frame_removed", "1'b0"),
        core="--top inline --qps 2 --width 512 --buffer 16KiB",
    ),
    Job(
        "merge",
        "merge",
        loaded("programmable_program_engine_coalescer", "addend_adds", "1'b0"),
        Method.INDUCTION_ON_BITS,
        depth=15,
        core="--top event --qps 2 --engine 1",
    ),
    Job(
        "tracker",
        "tracker",
        loaded("tracker_bitmap_words", "bypassed", "1'b0"),
        Method.INDUCTION_BY_CLAIM,
        depth=23,
        core="--qps 2 --block tracker --window 16 --slots 4",
        includes=("tracker.svh",),
        before_flattening=("memory_map",),
        after_flattening=tuple(
            f"connect -nounset -set {wire} {ram_words(*ram)}" for wire, ram in TRACKER_RAMS.items()
        ),
    ),
)
