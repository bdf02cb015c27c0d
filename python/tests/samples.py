"""Small valid calls, and what tests do with them."""

import subprocess
import sys

import ml_dtypes
import numpy as np

BF16 = ml_dtypes.bfloat16
OPERATORS = ["nsa_compress", "attention_worker_combine", "dynamic_mx_quant", "attention_update", "mhc_pre"]


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def schedule_context(micro_batches):
    context = np.zeros(1024, np.int8)
    context.view(np.uint32)[1] = micro_batches
    context.view(np.uint64)[[33, 35]] = 1 << 40
    return context


def sample(op, rows=5, width=64):
    """Inputs and attributes."""
    if op == "nsa_compress":
        inputs = [
            normal(3 * rows, 2, width, dtype=BF16),
            normal(4, 2, dtype=BF16),
            np.array([rows, 3 * rows]),
        ]
        return inputs, {"compress_block_size": 4, "compress_stride": 2}
    if op == "attention_worker_combine":
        tokens, flags = normal(2, rows, 4, 48, dtype=BF16), np.ones((2, rows, 4), np.int32)
        inputs = [schedule_context(2), normal(rows, 3), np.array([6], np.int32), tokens, flags]
        return inputs, {"hidden_size": 48, "token_dtype": 1, "need_schedule": 1}
    if op == "dynamic_mx_quant":
        return [normal(rows, width, dtype=BF16)], {"dst_type": 36}
    if op == "attention_update":
        return [
            [normal(rows, seed=i) for i in (1, 2)],
            [normal(rows, width, dtype=BF16, seed=i) for i in (1, 2)],
        ], {}
    return [normal(rows, 4, width, dtype=BF16), normal(24, 4 * width), normal(3), normal(24)], {}


def each(function, inputs):
    return [each(function, value) if isinstance(value, list) else function(value) for value in inputs]


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


def contents(outputs):
    """en_dtypes, which the TTK plug-in uses if it is there, has ml_dtypes' names without their endings."""
    return [
        None if x is None else (x.dtype.name.partition("fn")[0], x.shape, x.tobytes())
        for x in as_tuple(outputs)
    ]


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "npuref", *map(str, arguments)], capture_output=True, text=True
    )
