"""Huawei CANN operators on the CPU, and a judge for ports of them.

The operators take NumPy arrays (with ml_dtypes for narrow floats) or torch tensors, and return the same kind.
`import npuref.torch` also registers them as `torch.ops.npuref.*`.
"""

from npuref import _libraries  # noqa: F401

# isort: split
from npuref._core import Error, NotReady, __version__
from npuref.inference import Inference, TensorType, infer
from npuref.judging import Result, compare
from npuref.operators import (
    attention_update,
    attention_worker_combine,
    dynamic_mx_quant,
    mhc_pre,
    nsa_compress,
)
from npuref.ports import check_port
from npuref.threads import get_num_threads, set_num_threads

__all__ = [
    "Error",
    "Inference",
    "NotReady",
    "Result",
    "TensorType",
    "__version__",
    "attention_update",
    "attention_worker_combine",
    "check_port",
    "compare",
    "dynamic_mx_quant",
    "get_num_threads",
    "infer",
    "mhc_pre",
    "nsa_compress",
    "set_num_threads",
]
