#!/usr/bin/env python3
"""Exports the smallest cores, and runs each proof and its cover in SymbiYosys."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path

from jobs import JOBS, Fault, Job, Method

HERE = Path(__file__).resolve().parent
TIMEOUT_S = 300
TRACE_DEPTH = 400
# The PyPI package of SymbiYosys would otherwise call WebAssembly builds, which are far slower.
PROGRAMS = {
    "--yosys": "yosys",
    "--abc": "yosys-abc",
    "--smtbmc": "yosys-smtbmc",
    "--witness": "yosys-witness",
}
BOUNDED = ("bmc", "abc bmc3")
ENGINES = {
    Method.PDR: ("prove", "abc scleanup; lcorr; dc2; pdr"),
    # This is the base case. SymbiYosys has no engine for ABC's induction step, so `step` runs that.
    Method.INDUCTION_ON_BITS: BOUNDED,
    Method.INDUCTION_BY_CLAIM: BOUNDED,
    Method.BOUNDED: BOUNDED,
    Method.INDUCTION_ON_WORDS: ("prove", "smtbmc z3"),
}
BY_STEP = (Method.INDUCTION_ON_BITS, Method.INDUCTION_BY_CLAIM)


class Goal(Enum):
    PROOF = "proved"
    COVER = "cover reached"
    FAULT = "fault found"


def broken(verilog: str, fault: Fault) -> str:
    start = verilog.index(f"module rnic_cc_{fault.module} (")
    end = verilog.index("endmodule", start)
    body, count = re.subn(fault.pattern, fault.replacement, verilog[start:end])
    if count == 0:
        sys.exit(f"error: nothing in rnic_cc_{fault.module} matches {fault.pattern}")
    return verilog[:start] + body + verilog[end:]


def configuration(job: Job, goal: Goal, verilog: str) -> str:
    defines = job.defines | ({"COVERING": 1} if goal is Goal.COVER else {})
    flags = " ".join(f"-D{name}={value}" for name, value in defines.items())
    sources = [f"{job.harness}.sv", *job.includes]
    text = "".join((HERE / source).read_text() for source in sources)
    probes = re.findall(r"`PROBE\((\w+), [^,]+, (\S+)\)", text)
    rams = sorted(set(re.findall(r"_ram #\(.*\) (\w+) \(", verilog)))
    mode, engine = ENGINES[job.method] if goal is Goal.PROOF else BOUNDED
    depth = job.depth if goal is Goal.PROOF or job.method is Method.BOUNDED else TRACE_DEPTH
    # Only a proof that fails needs its trace written out.
    tracer = "z3" if goal is Goal.PROOF else "none"
    sections = {
        "options": [f"mode {mode}", f"depth {depth}", f"timeout {TIMEOUT_S}", f"aigsmt {tracer}"],
        "engines": [engine],
        "script": [
            # With SYNTHESIS defined, the RAMs start with any contents.
            "read_verilog -defer -DSYNTHESIS core.v",
            f"read_verilog -formal -sv -overwrite {flags} common.svh models.sv {job.harness}.sv",
            f"hierarchy -check -top {job.harness}",
            "proc -norom",
            "flatten t:$paramod*_ram*",
            "memory_collect",
            # A probe names a RAM's words after its instance, and not after the array in the wrapper.
            *(f'setparam -set MEMID "\\{ram}" c:{ram}.mem' for ram in rams),
            *job.before_flattening,
            "flatten",
            *(f"connect -nounset -set {name} {path}" for name, path in probes),
            *job.after_flattening,
            "setundef -undriven -anyseq",
            f"prep -top {job.harness}",
        ],
        "files": ["core.v", "common.svh", "models.sv", "products.v", *sources],
    }
    return "\n".join(f"[{name}]\n" + "\n".join(lines) + "\n" for name, lines in sections.items())


def first_failures(claims: int, depth: int) -> str:
    """A circuit on the failures of each claim in each clock. Output i: the first is claim i, in the last."""
    fails = [f"fails_{index}" for index in range(claims * (depth + 1))]
    before, last = fails[:-claims], fails[-claims:]
    lines = [".model step", f".inputs {' '.join(fails)}", f".outputs {' '.join(f'{f}_first' for f in last)}"]
    lines += [f".names {' '.join(before)} held_0", f"{'0' * len(before)} 1"]
    for index, fail in enumerate(last):
        lines += [f".names held_{index} {fail} {fail}_first", "11 1"]
        lines += [f".names held_{index} {fail} held_{index + 1}", "10 1"]
    return "\n".join([*lines, ".end", ""])


def step(job: Job, directory: Path) -> str:
    """Whether claims that have held for `depth` clocks, from any state, hold in the next."""
    model = "job/model/design_aiger.aig"
    script = f"read_aiger {model}; fold; strash; "
    if job.method is Method.INDUCTION_BY_CLAIM:
        # The header is `aig M I L O A B C`, and B counts the claims.
        claims, clocks = int((directory / model).read_bytes().split()[6]), job.depth + 1
        (directory / "step.blif").write_text(first_failures(claims, job.depth))
        # `comb` frees the first state. `bmc3` keeps one solver for all outputs, but wants a register.
        script += f"scleanup; dc2; frames -F {clocks}; comb; strash; cone -O 0 -R {claims * clocks}; "
        script += "logic; putontop step.blif; strash; addflop; strash; bmc3 -F 1 -c -v"
        holds = "No output asserted in 1 frames"
    else:
        script += f"orpos; scleanup; ind -F {job.depth} -v"
        holds = "Networks are equivalent"
    try:
        log = subprocess.check_output(
            ["yosys-abc", "-c", script], cwd=directory, text=True, timeout=TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        return "TIMEOUT of the induction step"
    (directory / "step.txt").write_text(log)
    return "PASS" if holds in log else "not inductive"


def meets(job: Job, goal: Goal, verilog: str, out: Path) -> bool:
    directory = out / job.name / goal.name.lower()
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(HERE, directory, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (directory / "core.v").write_text(broken(verilog, job.fault) if goal is Goal.FAULT else verilog)
    (directory / "job.sby").write_text(configuration(job, goal, verilog))
    started = time.monotonic()
    programs = [word for pair in PROGRAMS.items() for word in pair]
    log = subprocess.run(
        ["yowasp-sby", *programs, "job.sby"], cwd=directory, check=False, capture_output=True, text=True
    )
    status = re.search(r"DONE \((\w+)", log.stdout)
    result = status[1] if status else "ERROR"
    if goal is Goal.PROOF and job.method in BY_STEP and result == "PASS":
        result = step(job, directory)
    met = result == ("PASS" if goal is Goal.PROOF else "FAIL")
    verdict = goal.value if met else f"NOT {goal.value}: {result}; see {directory}/job/logfile.txt"
    if met and goal is Goal.PROOF and job.method is Method.BOUNDED:
        verdict = f"holds for {job.depth} clocks"
    print(f"{job.name:12} {time.monotonic() - started:5.1f} s  {verdict}", flush=True)
    print(log.stderr, end="", file=sys.stderr)
    return met


def exported(program: str, flags: str, out: Path) -> str:
    directory = out / "export"
    shutil.rmtree(directory, ignore_errors=True)
    command = [program, "export", *flags.split(), "--out", str(directory)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return "".join(path.read_text() for path in sorted(directory.glob("*.v")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of rnic-cc")
    parser.add_argument("--only", nargs="+", choices=[job.name for job in JOBS], metavar="PROOF")
    parser.add_argument("--faults", action="store_true", help="break the Verilog, and see each proof fail")
    parser.add_argument("--out", type=Path, default=Path("out/proofs"), help="default: %(default)s")
    arguments = parser.parse_args()
    for program in (arguments.program, "yowasp-sby", "z3", *PROGRAMS.values()):
        if not shutil.which(program):
            sys.exit(f"error: cannot find {program}; see docs/develop/proofs.md")

    jobs = [job for job in JOBS if not arguments.only or job.name in arguments.only]
    goals = [Goal.FAULT] if arguments.faults else [Goal.PROOF, Goal.COVER]
    verilog = {core: exported(arguments.program, core, arguments.out) for core in {job.core for job in jobs}}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = [
            pool.submit(meets, job, goal, verilog[job.core], arguments.out) for job in jobs for goal in goals
        ]
    results = [check.result() for check in checks]
    if not all(results):
        sys.exit(f"error: {results.count(False)} of {len(results)} checks failed")


if __name__ == "__main__":
    main()
