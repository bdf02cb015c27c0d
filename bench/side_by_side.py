"""Times npuref's Python functions in turn with their peers. run.py starts this with the names to measure."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from layer_problems import LAYER_PROBLEMS
from problems import PROBLEMS, Problem

import npuref

Runner = Callable[[], tuple[Any, ...]]
Row = dict[str, Any]

ALL_PROBLEMS = PROBLEMS | LAYER_PROBLEMS


def seconds_of(run: Runner) -> float:
    """The median of as many calls as fit a few milliseconds."""
    times: list[float] = []
    while sum(times) < 0.005:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_turns(runners: list[Runner], rounds: int) -> list[float]:
    """Median microseconds of each."""
    turns = [[seconds_of(run) for run in runners] for _ in range(rounds)]
    return [1e6 * statistics.median(times) for times in zip(*turns, strict=True)]


def check_agrees(name: str, run: Runner, expected: Any) -> None:
    """Also warms the peer up."""
    got = run()[0]
    got = torch.from_numpy(got.astype(np.float32)) if isinstance(got, np.ndarray) else got
    error = (got.float().reshape(expected.shape) - expected).abs().max() / expected.abs().max()
    if not error < 0.01:
        raise AssertionError(f"{name} does not compute the operator: its relative error is {error}")


def fastest_torch(problem: Problem) -> tuple[str, Runner]:
    torch.compiler.reset()
    forms = {f"eager {form.__name__}": form for form in problem.eager}
    forms |= {f"compiled {form.__name__}": torch.compile(form, dynamic=False) for form in problem.compiled}
    runners = {name: partial(form, *problem.inputs) for name, form in forms.items()}
    expected = problem.ours("kernels")[0].float()
    for name, run in runners.items():
        check_agrees(name, run, expected)
    first = dict(zip(runners, in_turns(list(runners.values()), 1), strict=True))
    close = [name for name in runners if first[name] < 2 * min(first.values())]
    best = min(zip(in_turns([runners[name] for name in close], 3), close, strict=True))[1]
    return best, runners[best]


def against_torch(problem: Problem) -> Row:
    name, peer = fastest_torch(problem)
    ours = partial(problem.ours, "kernels")
    ours_us, peer_us = in_turns([ours, peer], 31)
    npuref.set_num_threads(1)
    one_thread_us = in_turns([ours], 5)[0]
    npuref.set_num_threads(0)
    tensors = [*problem.inputs, *ours()]
    moved = sum(tensor.nbytes for tensor in tensors if tensor is not None)
    through_npu = {"npu_us": in_turns([problem.npu], 7)[0]} if problem.npu else {}
    return through_npu | {
        "us": ours_us,
        "GB/s": moved / ours_us / 1e3,
        "one_thread_us": one_thread_us,
        "peer": name,
        "peer_us": peer_us,
    }


def against_numpy(problem: Problem) -> Row:
    """Both start from the stored inputs, and round their first output to its dtype."""
    stored = [
        x.view(torch.int16).numpy().view(ml_dtypes.bfloat16) if x.dtype == torch.bfloat16 else x.numpy()
        for x in problem.inputs
    ]
    expected, formula = problem.ours("reference")[0], problem.numpy
    assert formula is not None
    dtype = np.dtype(str(expected.dtype).removeprefix("torch."))

    def peer() -> tuple[Any, ...]:
        first, *others = formula(*(x.astype(np.float64) for x in stored))
        return first.astype(dtype), *others

    check_agrees("NumPy", peer, expected.float())
    ours_us, peer_us = in_turns([partial(problem.ours, "reference"), peer], 7)
    return {"us": ours_us, "peer": "NumPy float64", "peer_us": peer_us}


def measure(name: str) -> Row:
    group, operator, case = name.split("/")
    torch.manual_seed(0)
    problem = ALL_PROBLEMS[operator](int(case) if case.isdigit() else None)
    return against_torch(problem) if group == "python" else against_numpy(problem)


if __name__ == "__main__":
    with torch.inference_mode():
        with_peers = [name for name in sys.argv[1:] if name.split("/")[1] in ALL_PROBLEMS]
        print(json.dumps({name: measure(name) for name in with_peers}))
