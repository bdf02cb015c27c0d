"""Importing this module registers the operators as `torch.ops.npuref.*`.

They take what the functions in `npuref` take, less `out`. An output that is not produced is an empty tensor.
`backward` through one that has no gradient raises.
"""

from types import SimpleNamespace
from typing import Any

import torch

from npuref import _core
from npuref._arrays import as_torch, dtype_name, to_host
from npuref._gradients import GRADIENTS
from npuref._registration import register, tensors_in
from npuref._symbolic import SymbolicCall, each_tensor, empty
from npuref.operators import needed_inputs, torch_watches

_library = torch.library.Library("npuref", "FRAGMENT")


def _input_schema(spec: SimpleNamespace, has_default: bool) -> str:
    return f"Tensor{'?' * spec.optional}{'[]' * spec.is_list} {spec.name}{'=None' * has_default}"


def _attribute_schema(spec: SimpleNamespace) -> str:
    kind = "int" if spec.type == "dtype" else spec.type
    if spec.required:
        return f"{kind} {spec.name}"
    default = list(spec.default) if isinstance(spec.default, tuple) else spec.default
    return f"{kind}{'?' * (default is None)} {spec.name}={default!r}"


def _schema(op: _core.Operator) -> str:
    inputs = [_input_schema(spec, i >= needed_inputs(op)) for i, spec in enumerate(op.inputs)]
    arguments = [*inputs, "*", *map(_attribute_schema, op.attributes)]
    arguments += ["str backend='kernels'", "str soc='any'"]
    results = ", ".join(f"Tensor {spec.name}" for spec in op.outputs)
    return f"{op.function}({', '.join(arguments)}) -> {f'({results})' if len(op.outputs) > 1 else 'Tensor'}"


def _register(op: _core.Operator) -> None:
    def returned(outputs: list[torch.Tensor]) -> Any:
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def real(*inputs: Any, backend: str = "kernels", soc: str = "any", **attributes: Any) -> Any:
        call = _core.Call(op, inputs, attributes)
        call.require_soc(soc)
        outputs = call.run(backend)
        if all(output is not None for output in outputs):
            return returned(outputs)
        return returned(
            [
                output if produced else empty([0], dtype, outputs[0].device)
                for output, (_, dtype, produced) in zip(outputs, call.infer(), strict=True)
            ]
        )

    def fake(*inputs: Any, backend: str = "kernels", soc: str = "any", **attributes: Any) -> Any:
        device = next((x.device for x in tensors_in(inputs) if x.device.type != "cpu"), torch.device("cpu"))
        return returned(SymbolicCall(op, inputs, attributes, soc).empty_outputs(device))

    register(_library, _schema(op), real, fake, GRADIENTS.get(op.function))


for _op in _core.operators():
    _register(_op)


def _as_tensors(spec: SimpleNamespace, value: Any) -> Any:
    def as_tensor(x: Any) -> Any:
        return x if x is None or isinstance(x, torch.Tensor) else as_torch(to_host(x, spec.dtypes).copy())

    return [as_tensor(member) for member in value] if spec.is_list else as_tensor(value)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def call_operator(
    function: str, inputs: tuple[Any, ...], operands: dict[str, Any], backend: str, soc: str
) -> list[Any]:
    """What npuref's plain function computes, by way of the registered operator."""
    op, attributes = _core.get_operator(function), dict(operands)
    spelling = {op.parameter(keyword): keyword for keyword in operands}
    named = [attributes.pop(spelling.get(spec.name, ""), None) for spec in op.inputs[len(inputs) :]]
    tensors = [_as_tensors(spec, value) for spec, value in zip(op.inputs, [*inputs, *named], strict=True)]
    # The attributes and dtypes decide what is produced, so no shape is read, which would fix it in a graph.
    types = each_tensor(tensors, lambda x: f"{dtype_name(x.dtype)}[-2]")
    call = _core.Call(op, tuple(types), attributes)
    settled = {spec.name: value for spec, value in zip(op.attributes, call.attributes(), strict=True)}
    produced = [made for _, _, made in call.infer()]
    results = getattr(torch.ops.npuref, function)(*tensors, **settled, backend=backend, soc=soc)
    results = results if len(produced) > 1 else [results]
    return [result if made else None for result, made in zip(results, produced, strict=True)]


@torch.compiler.disable  # type: ignore[untyped-decorator]
def call_with_out(
    function: str, inputs: tuple[Any, ...], operands: dict[str, Any], out: Any, backend: str, soc: str
) -> list[Any]:
    """torch.compile runs this between two graphs. Nothing else that watches could see `out` being written."""
    if torch_watches(torch, (*inputs, *operands.values(), out)):
        raise _core.Error(
            f"{function}: out cannot be used while torch traces the call, or a tensor needs grad"
        )
    return _core.run(_core.get_operator(function), inputs, operands, out, backend, soc)
