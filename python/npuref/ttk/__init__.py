"""Golden functions for TTK, CANN's test runner, computed by the reference. The build writes golden.py."""

import difflib
import importlib
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npuref import _core
from npuref._arrays import as_torch, dtype_name, is_tensor, numpy_dtype, torch_dtype

PLUGIN = Path(_core.__file__).with_name("ttk") / "golden.py"

# What TTK's Promote mode makes of each dtype.
_WIDENED = {
    "bfloat16": "float32",
    "float16": "float32",
    "float8_e4m3fn": "float32",
    "float8_e5m2": "float32",
    "float32": "float64",
}


# So many different values do not all fit a narrower dtype by chance.
_TELLING_VALUES = 16


def _as_numpy(value: Any) -> Any:
    if not is_tensor(value):
        return np.asarray(value)
    codes = value.detach().cpu().contiguous().reshape(-1).view(torch_dtype("uint8")).numpy()
    return codes.view(numpy_dtype(dtype_name(value.dtype))).reshape(value.shape)


def _narrowed(op: _core.Operator, inputs: list[list[Any]]) -> list[list[Any]]:
    """Undoes TTK's widening.

    TTK does not say what a widened input was, but only its own dtype holds all its values exactly. Inputs
    that allow the same dtypes are narrowed together.
    """
    original = {}
    for dtypes in {spec.dtypes for spec in op.inputs}:
        group = [x for spec, xs in zip(op.inputs, inputs, strict=True) if spec.dtypes == dtypes for x in xs]
        fitting = (name for name in _WIDENED if name in dtypes and all(_is_widened(x, name) for x in group))
        original[dtypes] = next(fitting, None)
    return [
        [x.astype(numpy_dtype(name)) for x in members] if (name := original[spec.dtypes]) else members
        for spec, members in zip(op.inputs, inputs, strict=True)
    ]


def _was_widened(op: _core.Operator, inputs: list[list[Any]], keywords: dict[str, Any]) -> bool:
    """Kernel mode says so in `golden_mode`. ACLNN mode and older versions leave us to tell from the data."""
    if "golden_mode" in keywords:
        return bool(keywords["golden_mode"] == "Promote")
    if any(x.dtype.name not in spec.dtypes for spec, xs in zip(op.inputs, inputs, strict=True) for x in xs):
        return True
    arrays = [x for members in inputs for x in members]
    dtypes = [*(x.dtype for x in arrays), *(keywords.get("output_dtypes") or ())]
    if any(_WIDENED.get(dtype_name(dtype)) == "float32" for dtype in dtypes):
        return False  # TTK would have widened that too
    narrowed = [x for members in _narrowed(op, inputs) for x in members]
    suspects = [x for x, narrow in zip(arrays, narrowed, strict=True) if narrow is not x]
    if sum(len(np.unique(x)) for x in suspects) >= _TELLING_VALUES:
        return True
    if suspects:
        message = (
            "TTK gave no golden_mode, and these float32 inputs may be widened ones; they are taken as float32"
        )
        warnings.warn(f"{op.name}: {message}", stacklevel=2)
    return False


def _attributes(op: _core.Operator, keywords: dict[str, Any]) -> dict[str, Any]:
    """TTK mixes them with its own keywords, which grow with each version; so only a near miss is refused."""
    names = [spec.name for spec in op.attributes]
    for keyword in keywords:
        if not op.parameter(keyword) and (
            meant := difflib.get_close_matches(keyword.lower(), names, cutoff=0.8)
        ):
            raise _core.Error(f"{op.name} has no attribute '{keyword}'; did you mean {meant[0]}?")
    formats = str([keywords.get("input_formats"), keywords.get("output_formats")])
    if blocked := re.search(r"\w*(FRACTAL|C0)\w*", formats):
        raise _core.Error(f"{op.name}: the format {blocked[0]} is not row-major, which the reference needs")
    return {name: value for name, value in keywords.items() if op.parameter(name)}


def _is_widened(array: Any, name: str) -> bool:
    if array.dtype.name != _WIDENED[name]:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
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
    given = [*inputs, *[None] * (len(op.inputs) - len(inputs))]
    lists = [_members(spec, value) for spec, value in zip(op.inputs, given, strict=True)]
    narrowed = _was_widened(op, lists, keywords)
    lists = _narrowed(op, lists) if narrowed else lists
    values = [m if spec.is_list else m[0] if m else None for spec, m in zip(op.inputs, lists, strict=True)]
    chip = str(keywords.get("short_soc_version")).lower()
    call = _core.Call(op, tuple(values), _attributes(op, keywords))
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
        # The outputs are widened with the inputs.
        dtypes = [getattr(output, "dtype", None) for output in outputs]
        told: dict[str, Any] = {
            key: keywords[key] for key in ("short_soc_version", "golden_mode") if key in keywords
        }
        results = _golden(op, inputs, {**told, "output_dtypes": dtypes, **attributes})
        # torch has no unpacked FP4, so that stays a NumPy array.
        return [x if x is None or x.dtype.name.startswith("float4") else as_torch(x) for x in results]

    return golden


def spec_class(name: str) -> type:
    """For an operator's name in Kernel mode, or the name of any version of its API in ACLNN mode."""
    api = re.fullmatch(r"aclnn(\w+?)(V[23])?", name)
    golden = _aclnn_golden(_core.get_operator(api[1])) if api else _kernel_golden(_core.get_operator(name))
    return type(name, (), {"golden": staticmethod(golden)})
