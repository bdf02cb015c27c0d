"""Output shapes and dtypes, without computing anything."""

from typing import Any, NamedTuple

from npuref import _core
from npuref.operators import OperatorLike, operator_of


class TensorType(NamedTuple):
    shape: tuple[int, ...]
    """-1 is an unknown dim, and (-2,) an unknown rank."""
    dtype: str


class Inference(NamedTuple):
    outputs: dict[str, TensorType]
    """The outputs that these attributes produce."""
    device_limits: list[str]
    """What keeps the call from running on the chip."""


def infer(op: OperatorLike, /, *inputs: Any, soc: str = "any", **operands: Any) -> Inference:
    """Checks a call, and gives its outputs' types.

    Arguments are those of the operator's function, but an input may also be a type, as on the command line:

        npuref.infer("DynamicMxQuant", "bfloat16[8,-1,7168]", dst_type="float8_e4m3fn")
    """
    call = _core.Call(operator_of(op), inputs, operands)
    call.set_soc(soc)
    outputs = {
        spec.name: TensorType(shape, dtype)
        for spec, (shape, dtype, produced) in zip(call.op.outputs, call.infer(), strict=True)
        if produced
    }
    return Inference(outputs, call.device_limits())
