"""A function for each operator in the C++ registry, and a named tuple for its outputs if it has several."""

import inspect
from collections import namedtuple
from collections.abc import Callable
from typing import Any, TypeAlias

from npuref import _core

OperatorLike: TypeAlias = str | Callable[..., Any] | _core.Operator


def operator_of(op: OperatorLike) -> _core.Operator:
    """Also takes a built-in operator's CANN name, its snake case, or our function for it."""
    if isinstance(op, _core.Operator):
        return op
    return _core.get_operator(op if isinstance(op, str) else op.__name__)


def _docstring(op: _core.Operator) -> str:
    sections = {
        "Args": [
            *(f"{x.name}: {'each ' * x.is_list}{' or '.join(x.dtypes)}; {x.shape}." for x in op.inputs),
            *(f"{spec.name}: {spec.meaning}." for spec in op.attributes),
            "out: arrays to write into, in the order of the outputs; None asks for a new one.",
            "backend: kernels, or the slower reference.",
        ],
        "Returns": [f"{spec.name}: {spec.type}." for spec in op.outputs],
        "Raises": ["ValueError: the call breaks one of the operator's rules."],
    }
    return "\n\n".join([op.summary, *("\n    ".join([f"{key}:", *rest]) for key, rest in sections.items())])


def _signature(op: _core.Operator, function: Callable[..., Any]) -> inspect.Signature:
    """The operands by name, then the options that `function` spells out."""
    Parameter, empty = inspect.Parameter, inspect.Parameter.empty
    inputs = [
        Parameter(spec.name, Parameter.POSITIONAL_OR_KEYWORD, default=None if spec.optional else empty)
        for spec in op.inputs
    ]
    attributes = [
        Parameter(spec.name, Parameter.KEYWORD_ONLY, default=empty if spec.required else spec.default)
        for spec in op.attributes
    ]
    options = list(inspect.signature(function).parameters.values())[1:-1]
    return inspect.Signature([*inputs, *attributes, *options])


def _function(op: _core.Operator) -> Callable[..., Any]:
    fields = [spec.name for spec in op.outputs]
    outputs: Any = namedtuple(f"{op.name}Outputs", fields, module=__name__)  # type: ignore[misc]
    globals()[outputs.__name__] = outputs

    def function(*inputs: Any, out: Any = None, backend: str = "kernels", **operands: Any) -> Any:
        results = _core.run(op, inputs, operands, out, backend)
        return outputs(*results) if len(fields) > 1 else results[0]

    function.__name__ = function.__qualname__ = op.function
    function.__doc__ = _docstring(op)
    vars(function)["__signature__"] = _signature(op, function)
    return function


FUNCTIONS = {op.function: _function(op) for op in _core.operators()}
globals().update(FUNCTIONS)
