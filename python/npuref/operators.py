"""A function for each operator in the C++ registry, and a named tuple for its outputs if it has several."""

import inspect
import sys
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from npuref import _core
from npuref.defining import Defined

OperatorLike: TypeAlias = str | Callable[..., Any] | _core.Operator | Defined


def operator_of(op: OperatorLike) -> _core.Operator:
    """Also takes a built-in operator's CANN name, its snake case, or our function for it."""
    if isinstance(op, _core.Operator):
        return op
    if isinstance(op, Defined):
        return op.operator
    return _core.get_operator(op if isinstance(op, str) else op.__name__)


def needed_inputs(op: _core.Operator) -> int:
    """How many inputs a call by position has at least. An optional one among them must be given as None."""
    return max((i + 1 for i, spec in enumerate(op.inputs) if not spec.optional), default=0)


def _docstring(op: _core.Operator) -> str:
    sections = {
        "Args": [
            *(f"{x.name}: {'each ' * x.is_list}{' or '.join(x.dtypes)}; {x.shape}." for x in op.inputs),
            *(f"{spec.name}: {spec.meaning}." for spec in op.attributes),
            "out: arrays to write into, in the order of the outputs; None asks for a new one.",
            "backend: kernels, or the slower reference.",
            "soc: a chip to follow where chips differ; a call beyond its limits is then refused.",
        ],
        "Returns": [f"{spec.name}: {spec.type}." for spec in op.outputs],
        "Raises": ["ValueError: the call breaks one of the operator's rules."],
    }
    return "\n\n".join([op.summary, *("\n    ".join([f"{key}:", *rest]) for key, rest in sections.items())])


def _signature(op: _core.Operator, function: Callable[..., Any]) -> inspect.Signature:
    """The operands by name, then the options that `function` spells out."""
    Parameter, empty = inspect.Parameter, inspect.Parameter.empty
    needed = needed_inputs(op)
    inputs = [
        Parameter(spec.name, Parameter.POSITIONAL_OR_KEYWORD, default=None if i >= needed else empty)
        for i, spec in enumerate(op.inputs)
    ]
    attributes = [
        Parameter(spec.name, Parameter.KEYWORD_ONLY, default=empty if spec.required else spec.default)
        for spec in op.attributes
    ]
    options = list(inspect.signature(function).parameters.values())[1:-1]
    return inspect.Signature([*inputs, *attributes, *options])


_PLAIN = {int, float, str, bool, type(None)}  # isinstance() is slow to say that these are no tensors


def _is_tracing(torch: Any) -> Any:
    return (
        torch.compiler.is_compiling()
        or torch.utils._python_dispatch.is_in_torch_dispatch_mode()
        or torch.autograd.forward_ad._current_level >= 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
    )


def torch_watches(torch: Any, values: Iterable[Any]) -> bool:
    """Whether torch would miss something if these tensors' memory were read behind its back."""
    tensor, found = torch.Tensor, False
    for value in values:
        for x in value if isinstance(value, (list, tuple)) else (value,):  # a union is slower
            if type(x) is not tensor and (type(x) in _PLAIN or not isinstance(x, tensor)):
                continue
            if not found and _is_tracing(torch):
                return True
            found = True
            if (x.requires_grad and torch.is_grad_enabled()) or x.is_meta:
                return True
            if type(x) is not tensor and type(x).__torch_dispatch__ is not tensor.__torch_dispatch__:
                return True
    return False


def _function(op: _core.Operator) -> Callable[..., Any]:
    name, fields = op.function, [spec.name for spec in op.outputs]
    outputs: Any = namedtuple(f"{op.name}Outputs", fields, module=__name__)  # type: ignore[misc]
    globals()[outputs.__name__] = outputs

    def function(
        *inputs: Any, out: Any = None, backend: str = "kernels", soc: str = "any", **operands: Any
    ) -> Any:
        torch = sys.modules.get("torch")
        if torch is None or not torch_watches(torch, (*inputs, *operands.values(), out)):
            results = _core.run(op, inputs, operands, out, backend, soc)
        else:
            from npuref.torch import call_operator, call_with_out

            if out is None:
                results = call_operator(name, inputs, operands, backend, soc)
            else:
                results = call_with_out(name, inputs, operands, out, backend, soc)
        return outputs(*results) if len(fields) > 1 else results[0]

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _docstring(op)
    vars(function)["__signature__"] = _signature(op, function)
    return function


FUNCTIONS = {op.function: _function(op) for op in _core.operators()}
globals().update(FUNCTIONS)
