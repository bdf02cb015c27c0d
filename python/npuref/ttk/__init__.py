"""Golden functions for TTK, CANN's test runner, computed by the reference. The build writes golden.py."""

import importlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npuref import _core
from npuref._arrays import dtype_name, is_tensor, numpy_dtype, torch_dtype

PLUGIN = Path(_core.__file__).with_name("ttk") / "golden.py"

# What TTK's Promote mode makes of each dtype.
_WIDENED = {
    "bfloat16": "float32",
    "float16": "float32",
    "float8_e4m3fn": "float32",
    "float8_e5m2": "float32",
    "float32": "float64",
}


def _as_numpy(value: Any) -> Any:
    if not is_tensor(value):
        return np.asarray(value)
    codes = value.detach().cpu().contiguous().reshape(-1).view(torch_dtype("uint8")).numpy()
    return codes.view(numpy_dtype(dtype_name(value.dtype))).reshape(value.shape)


def _narrow(op: _core.Operator, inputs: list[list[Any]]) -> bool:
    """Undoes TTK's widening, and tells whether there was any.

    TTK does not say what a widened input was, but only its own dtype holds all its values exactly. Inputs
    that allow the same dtypes are narrowed together.
    """
    narrowed = False
    for dtypes in {spec.dtypes for spec in op.inputs}:
        group = [members for spec, members in zip(op.inputs, inputs, strict=True) if spec.dtypes == dtypes]
        arrays = [array for members in group for array in members]
        for name in _WIDENED:
            with np.errstate(over="ignore", invalid="ignore"):
                if name not in dtypes or not arrays or not all(_is_widened(array, name) for array in arrays):
                    continue
                for members in group:
                    members[:] = [array.astype(numpy_dtype(name)) for array in members]
            narrowed = True
            break
    return narrowed


def _is_widened(array: Any, name: str) -> bool:
    if array.dtype.name != _WIDENED[name]:
        return False
    return np.array_equal(array.astype(numpy_dtype(name)).astype(array.dtype), array, equal_nan=True)


def _members(spec: Any, value: Any) -> list[Any]:
    return [] if value is None else [_as_numpy(member) for member in (value if spec.is_list else [value])]


def _in_ttk_dtype(output: Any, shape: tuple[int, ...], name: str) -> Any:
    """One element per byte, in TTK's own dtype where its package is installed."""
    if name == "float4_e1m2":
        output = np.stack([output & 15, output >> 4], axis=-1).reshape(-1)[: np.prod(shape)].reshape(shape)
    try:
        return output.view(getattr(importlib.import_module("en_dtypes"), name))
    except ImportError:
        return output


def _golden(op: _core.Operator, inputs: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    attributes = {name: value for name, value in keywords.items() if op.parameter(name)}
    given = [*inputs, *[None] * (len(op.inputs) - len(inputs))]
    lists = [_members(spec, value) for spec, value in zip(op.inputs, given, strict=True)]
    narrowed = _narrow(op, lists)
    values = [m if spec.is_list else m[0] if m else None for spec, m in zip(op.inputs, lists, strict=True)]
    chip = str(keywords.get("short_soc_version")).lower()
    call = _core.Call(op, tuple(values), attributes)
    call.set_soc("ascend910b" if chip.endswith(("910b", "910_93")) else "any")

    outputs = call.run("reference")
    true_values = call.true_values() if narrowed else outputs
    wanted = list(keywords.get("output_dtypes") or ())
    for i, (shape, name, produced) in enumerate(call.infer()):
        if produced and name not in _WIDENED:
            outputs[i] = _in_ttk_dtype(outputs[i], shape, name)
        elif produced and (dtype_name(wanted[i]) == _WIDENED[name] if i < len(wanted) else narrowed):
            # FP8 is the exact answer; a wider type is a rounding of the true value.
            outputs[i] = (outputs[i] if name.startswith("float8") else true_values[i]).astype(_WIDENED[name])
    return outputs


def _kernel_golden(op: _core.Operator) -> Callable[..., list[Any]]:
    """Takes inputs by position; attributes, and what TTK says of the case, by keyword."""

    def golden(*inputs: Any, **keywords: Any) -> list[Any]:
        return _golden(op, inputs, keywords)

    return golden


def _aclnn_golden(op: _core.Operator) -> Callable[..., list[Any]]:
    """Takes the API's parameters in its order: inputs, attributes, outputs."""

    def golden(*arguments: Any, **keywords: Any) -> list[Any]:
        inputs, rest = arguments[: len(op.inputs)], arguments[len(op.inputs) :]
        values, outputs = rest[: -len(op.outputs)], rest[-len(op.outputs) :]
        names = [spec.name for spec in op.attributes if spec.name != "out_flag"]
        attributes = dict(zip(names, values, strict=False))
        if op.parameter("out_flag"):  # the API has none: passing the optional outputs asks for them
            attributes["out_flag"] = int(outputs[-1] is not None)
        results = _golden(op, inputs, {"short_soc_version": keywords.get("short_soc_version"), **attributes})
        return [result if result is None else _as_torch(result) for result in results]

    return golden


def spec_class(name: str) -> type:
    """For an operator's name in Kernel mode, or the name of any version of its API in ACLNN mode."""
    api = re.fullmatch(r"aclnn(\w+?)(V[23])?", name)
    golden = _aclnn_golden(_core.get_operator(api[1])) if api else _kernel_golden(_core.get_operator(name))
    return type(name, (), {"golden": staticmethod(golden)})


def _as_torch(array: Any) -> Any:
    """torch has no unpacked FP4, so that stays a NumPy array."""
    if array.dtype.name.startswith("float4"):
        return array
    torch = importlib.import_module("torch")
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(torch_dtype(array.dtype.name))
