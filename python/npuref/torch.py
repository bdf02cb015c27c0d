"""Importing this module registers the operators as `torch.ops.npuref.*`.

They take what the functions in `npuref` take, less `out` and `backend`. An output that is not produced is an
empty tensor. They have no gradient.
"""

from types import SimpleNamespace
from typing import Any

import torch

from npuref import _core
from npuref._symbolic import SymbolicCall, empty


def _input_schema(spec: SimpleNamespace) -> str:
    return f"Tensor? {spec.name}=None" if spec.optional else f"Tensor{'[]' * spec.is_list} {spec.name}"


def _attribute_schema(spec: SimpleNamespace) -> str:
    kind = "int" if spec.type == "dtype" else spec.type
    if spec.required:
        return f"{kind} {spec.name}"
    return f"{kind}{'?' * (spec.default is None)} {spec.name}={spec.default!r}"


def _schema(op: _core.Operator) -> str:
    arguments = [*map(_input_schema, op.inputs), "*", *map(_attribute_schema, op.attributes)]
    results = ", ".join(f"Tensor {spec.name}" for spec in op.outputs)
    return f"({', '.join(arguments)}) -> {f'({results})' if len(op.outputs) > 1 else 'Tensor'}"


def _device_of(inputs: tuple[Any, ...]) -> torch.device:
    tensors = [
        x for value in inputs if value is not None for x in (value if isinstance(value, list) else [value])
    ]
    return next((x.device for x in tensors if x.device.type != "cpu"), torch.device("cpu"))


def _register(op: _core.Operator) -> None:
    def returned(outputs: list[torch.Tensor]) -> Any:
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def real(*inputs: Any, **keywords: Any) -> Any:
        call = _core.Call(op, inputs, keywords)
        outputs = call.run("kernels")
        return returned(
            [
                output if produced else empty([0], dtype, outputs[0].device)
                for output, (_, dtype, produced) in zip(outputs, call.infer(), strict=True)
            ]
        )

    def fake(*inputs: Any, **keywords: Any) -> Any:
        return returned(SymbolicCall(op, inputs, keywords).empty_outputs(_device_of(inputs)))

    torch.library.custom_op(
        f"npuref::{op.function}", real, mutates_args=(), schema=_schema(op)
    ).register_fake(fake)


for _op in _core.operators():
    _register(_op)
