#!/usr/bin/env python3
"""Exports the full core at both widths and with a cache, and runs the cocotb tests on it in Icarus."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

# Each core's flags for `export`, and its tests.
CORES = {
    "64": ("--qps 16 --width 64", "test_core"),
    "512": ("--qps 16 --width 512", "test_core"),
    "cached": ("--qps 64 --cache 8", "test_cache"),
}


def passes(program: str, flags: str, test_module: str, directory: Path) -> bool:
    export = [program, "export", *flags.split(), "--out", str(directory)]
    subprocess.run(export, check=True, stdout=subprocess.DEVNULL)
    runner = get_runner("icarus")
    runner.build(
        sources=[directory / "rnic_cc.v"],
        hdl_toplevel="rnic_cc",
        build_dir=directory,
        timescale=("1ns", "1ps"),
        always=True,
    )
    results = runner.test(
        test_module=test_module,
        hdl_toplevel="rnic_cc",
        seed=1,
        extra_env={
            "RNIC_CC_HEADER": str(directory / "rnic_cc.h"),
            # cocotbext-axi still calls what cocotb 2 deprecates.
            "PYTHONWARNINGS": "ignore::DeprecationWarning",
        },
    )
    # The simulator exits with 0 even when tests fail.
    tests, failures = get_results(results)
    return tests > 0 and failures == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of rnic-cc")
    parser.add_argument("--out", type=Path, default=Path("out/cocotb"), help="default: %(default)s")
    arguments = parser.parse_args()
    for program in (arguments.program, "iverilog"):
        if not shutil.which(program):
            sys.exit(f"error: cannot find {program}; see docs/nic/connecting.md")
    out = arguments.out.resolve()
    failed = [name for name, core in CORES.items() if not passes(arguments.program, *core, out / name)]
    if failed:
        sys.exit(f"error: tests failed on these cores: {failed}")


if __name__ == "__main__":
    main()
