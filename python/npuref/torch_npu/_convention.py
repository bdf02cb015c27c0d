"""Lets check_port call a function that takes and returns what one of torch_npu's does."""

from collections.abc import Callable
from typing import Any

from npuref import _core
from npuref.torch_npu import _device
from npuref.torch_npu._entries import ENTRIES


def as_port(op: _core.Operator, function: Callable[..., Any]) -> tuple[Callable[..., Any], list[str]]:
    """The function in npuref's convention, and the conditions on the calls that torch_npu can express."""
    entry = next((entry for entry in ENTRIES if entry.op is op), None)
    if entry is None:
        raise _core.Error(f"{op.name} has no form in torch_npu, so it cannot be called by that convention")
    names = [spec.name for spec in op.inputs]

    def port(*inputs: Any, soc: str, **attributes: Any) -> Any:
        chosen = _device.get_soc()
        _device.set_soc(soc)  # for npuref's own kernels; a real device is what it is
        try:
            return entry.call(function, dict(zip(names, inputs, strict=True)) | attributes)
        finally:
            _device.set_soc(chosen)

    return port, entry.domain()
