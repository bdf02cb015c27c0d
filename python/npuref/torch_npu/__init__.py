"""torch_npu's operators on the CPU, under its own names and conventions.

    import npuref.torch_npu as torch_npu

Where the real torch_npu is installed, this only gives its operators CPU kernels. Elsewhere it stands in for
it, and `python -m npuref.torch_npu script.py` runs a script that was written for an NPU.
"""

import importlib
import sys
from typing import Any

import torch

from npuref.torch_npu import _afd, _device, _dtypes, _kernels  # noqa: F401
from npuref.torch_npu._device import get_soc, register_memory, set_soc

__all__ = ["get_soc", "register_memory", "set_soc", "stand_in"]


def _real_torch_npu() -> Any:
    """Loaded now, since it could not define its operators after we had. Without CANN, it cannot load."""
    try:
        return importlib.import_module("torch_npu")
    except ImportError:
        return None


_real = _real_torch_npu()
_kernels.add_operators(may_define=_real is None)
if _real is None:
    _device.add_to_torch()
    npu = torch.npu


def stand_in() -> None:
    """From now on `import torch_npu` gives this module, and `device="npu"` means the CPU."""
    if _real is not None or "torch_npu" in sys.modules:
        return
    testing = importlib.import_module(f"{__name__}.testing")
    for name in ("testing", "testing.testcase", "testing.common_utils"):
        sys.modules[f"torch_npu.{name}"] = testing
    sys.modules.update(
        {"torch_npu": sys.modules[__name__], "torch_npu._afd": _afd, "torch_npu.npu": npu, "torch.npu": npu}
    )
    _device.use_in_every_thread()


def _resolved(device: Any) -> Any:
    return "cpu" if _real is None and _device.is_npu(device) else device


def __getattr__(name: str) -> Any:
    if name in _dtypes.CANN:
        return _dtypes.OFFSET + _dtypes.CANN[name]
    if name.startswith("npu_") and hasattr(torch.ops.npu, name):
        return getattr(torch.ops.npu, name)
    return _device.lacking("torch_npu", name) if _real is None else getattr(_real, name)
