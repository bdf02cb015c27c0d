"""Huawei CANN operators on the CPU, and a judge for ports of them.

The operators take NumPy arrays (with ml_dtypes for narrow floats) or torch tensors, and return the same kind.
`import npuref.torch` also registers them as `torch.ops.npuref.*`.
"""

from typing import TYPE_CHECKING, Any

from npuref import _libraries  # noqa: F401

# isort: split
from npuref._core import Error, NotReady, Operator, Packed, Skip, __version__
from npuref.defining import Defined, define
from npuref.inference import Inference, TensorType, infer
from npuref.judging import PortWarning, Result, compare
from npuref.operators import FUNCTIONS
from npuref.ports import PortFailed, check_port
from npuref.threads import get_num_threads, set_num_threads

__all__ = [
    "Defined",
    "Error",
    "Inference",
    "NotReady",
    "Operator",
    "Packed",
    "PortFailed",
    "PortWarning",
    "Result",
    "Skip",
    "TensorType",
    "__version__",
    "check_port",
    "compare",
    "define",
    "get_num_threads",
    "infer",
    "set_num_threads",
]
__all__ += FUNCTIONS
globals().update(FUNCTIONS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
