"""Runs the benchmarks, prints their tables and draws their plot.

Results add up in the build directory, so a long run can be made in pieces with --only.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import command_line
import report
from report import Results

# glibc then keeps freed memory and asks for huge pages, so that the peers pay for no page faults either.
NO_PAGE_FAULTS = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}:glibc.malloc.hugetlb=1"

# Holds both sides to AVX2 on a machine that has more.
AVX2 = {
    "NPUREF_VECTOR_TARGET": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def output_of(command: list[str], **environment: str) -> str:
    return subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def operators_of(build: Path) -> list[str]:
    return [line.split()[0] for line in output_of([str(build / "npuref"), "ops"]).splitlines()]


def in_cpp(build: Path, only: re.Pattern[str], seed: int) -> Results:
    def bench(*options: str) -> str:
        return output_of([str(build / "npuref_bench"), *options], NPUREF_BENCH_SEED=str(seed))

    names = [line.removesuffix("/manual_time") for line in bench("--benchmark_list_tests").split()]
    wanted = "|".join(filter(only.search, names))
    if not wanted:
        return {}
    text = bench(f"--benchmark_filter=^({wanted})/", "--benchmark_min_time=0.1", "--benchmark_format=json")
    return {
        row["name"].removesuffix("/manual_time"): row | {"us": row["median_us"]}
        for row in json.loads(text)["benchmarks"]
    }


def in_python(build: Path, only: re.Pattern[str]) -> Results:
    operators = operators_of(build)
    cases = ("large", "1", "32")
    names = [f"python/{operator}/{case}" for operator in [*operators, "npu_hc_pre"] for case in cases]
    names += [f"numpy/{operator}/large" for operator in operators]
    wanted = list(filter(only.search, names))
    if not wanted:
        return {}
    command = [sys.executable, str(Path(__file__).with_name("side_by_side.py")), *wanted]
    results: Results = json.loads(
        output_of(command, PYTHONPATH=str(build / "python"), GLIBC_TUNABLES=NO_PAGE_FAULTS)
    )
    return results


def on_command_line(build: Path, only: re.Pattern[str]) -> Results:
    names = {f"command/{operator}/large": operator for operator in command_line.CASES}
    return {
        name: command_line.measure(build / "npuref", op) for name, op in names.items() if only.search(name)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", type=re.compile, default="", help="a regular expression for GROUP/OPERATOR/CASE"
    )
    parser.add_argument("--seed", type=int, default=0, help="the first seed of the random shapes")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument(
        "--plot", type=Path, help="where to draw; by default performance.png in the build directory"
    )
    parser.add_argument("--avx2", action="store_true", help="hold npuref and PyTorch to AVX2")
    arguments = parser.parse_args()
    build, only = arguments.build.resolve(), arguments.only
    if arguments.avx2:  # with a cache of its own, as torch would reuse code for wider vectors
        os.environ.update(AVX2, TORCHINDUCTOR_CACHE_DIR=str(build / "inductor-avx2"))

    measured = in_cpp(build, only, arguments.seed) | in_python(build, only) | on_command_line(build, only)
    store = build / ("performance-avx2.json" if arguments.avx2 else "performance.json")
    results = (json.loads(store.read_text()) if store.exists() else {}) | measured
    store.write_text(json.dumps(results, indent=1))
    print(report.tables(results))
    report.plot(results, operators_of(build), arguments.plot or build / "performance.png")


if __name__ == "__main__":
    main()
