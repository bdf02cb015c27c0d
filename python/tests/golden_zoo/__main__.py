"""Judges correct and faulty kernels of operators that npuref knows only by a golden.

    python -m golden_zoo [--seeds N] [--cases N] [OPERATOR...]

Beside npuref it tries two usual tests, on the same cases: torch.testing.assert_close against the golden in
float64, and TTK's `mixed`. The exit status is 1 after a false alarm, or if over 5% of the faults are missed.
"""

import argparse
import sys
import tempfile
import time
import warnings
from collections import Counter

import torch
from golden_zoo import first, second
from golden_zoo.kit import as_tuple

import npuref


def is_close(entry, outputs, inputs, attributes):
    wide = entry.golden(*(x.double() if x.is_floating_point() else x for x in inputs), **attributes)
    try:
        for got, wanted in zip(as_tuple(outputs), as_tuple(wide), strict=True):
            torch.testing.assert_close(got, wanted.to(got.dtype))
    except AssertionError:
        return False
    return True


def check(op, kernel, **options):
    with tempfile.TemporaryDirectory() as failures:
        try:
            return npuref.check_port(
                op, kernel, framework="torch", failures=failures, shrink_time=0, **options
            )
        except npuref.PortFailed as failure:
            return failure.result


def rivals_reject(entry, op, kernels, cases):
    """For each kernel, the usual tests that reject it on some case of the first seed."""
    rejections = {kernel: set() for kernel in kernels}

    def observe(*inputs, **attributes):
        for kernel, rejected in rejections.items():
            outputs = kernel(*inputs, **attributes) if len(rejected) < 2 else None
            if "assert_close" not in rejected and not is_close(entry, outputs, inputs, attributes):
                rejected.add("assert_close")
            if "mixed" not in rejected and not npuref.compare(
                op, outputs, *inputs, criterion="mixed", **attributes
            ):
                rejected.add("mixed")
        return kernels[0](*inputs, **attributes)

    check(op, observe, cases=cases)
    return rejections


def survey(name, entry, options, counts):
    op = entry.define()
    print(f"{name}: {op!r}", flush=True)
    for number, kernel in enumerate(entry.correct):
        for seed in range(1, options.seeds + 1):
            result = check(op, kernel, seed=seed, cases=options.cases)
            counts.update({"runs": 1, "alarms": not result, "judged": result.json["cases"]})
            if not result:
                print(f"  FALSE ALARM of kernel {number} on seed {seed}\n{result}", flush=True)
    for fault, kernel in entry.faulty.items():
        caught = check(op, kernel, cases=options.cases).verdict == "fail"
        counts.update({"faults": 1, "caught": caught})
        if not caught:
            print(f"  MISSED {fault}", flush=True)
    if options.rivals:
        kernels = [*entry.correct, *entry.faulty.values()]
        for kernel, rejected in rivals_reject(entry, op, kernels, options.cases).items():
            counts.update(f"{test} {'alarms' if kernel in entry.correct else 'caught'}" for test in rejected)
        counts["correct"] += len(entry.correct)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--no-rivals", dest="rivals", action="store_false")
    options = parser.parse_args()
    warnings.simplefilter("ignore", npuref.PortWarning)
    passed = True
    for title, zoo in (("first", first.ZOO), ("second", second.ZOO)):
        counts, start = Counter(), time.process_time()
        for name, entry in zoo.items():
            if not options.operators or {name, title} & set(options.operators):
                survey(name, entry, options, counts)
        print(
            f"{title} zoo: caught {counts['caught']} of {counts['faults']};",
            f"{counts['alarms']} false alarms in {counts['runs']} runs of {counts['judged']} judged cases;",
            f"{time.process_time() - start:.0f} CPU s",
        )
        for test in ("assert_close", "mixed") if options.rivals else ():
            caught, alarms = counts[f"{test} caught"], counts[f"{test} alarms"]
            print(f"  {test}: caught {caught}; rejected {alarms} of {counts['correct']} correct kernels")
        passed &= counts["alarms"] == 0 and counts["caught"] >= 0.95 * counts["faults"]
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
