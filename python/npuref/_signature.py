"""The operators' signatures, as the C++ core states them."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from npuref import _core

P = ParamSpec("P")
R = TypeVar("R")


class Input(NamedTuple):
    name: str
    dtypes: tuple[str, ...]
    shape: str
    optional: bool
    is_list: bool
    cpu_only: bool


class Attribute(NamedTuple):
    name: str
    type: str
    default: int | float | str | None
    meaning: str
    required: bool


class Output(NamedTuple):
    name: str
    type: str
    cpu_only: bool


class Signature(NamedTuple):
    number: int
    name: str
    function: str
    summary: str
    inputs: list[Input]
    attributes: list[Attribute]
    outputs: list[Output]

    def respell(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Puts camel case and the vendor's other names into snake case."""
        respelled = {
            _core.parameter_name(self.number, name) or name: value for name, value in keywords.items()
        }
        if len(respelled) < len(keywords):
            raise TypeError(f"{self.name}: two of {', '.join(keywords)} name the same operand")
        return respelled

    def arrange(
        self, inputs: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The inputs and the attributes in signature order, with None for those not given."""
        if len(inputs) > len(self.inputs):
            raise TypeError(f"{self.name} has {len(self.inputs)} inputs, but {len(inputs)} are given")
        named = self.respell(keywords)
        all_inputs = (*inputs, *(named.pop(spec.name, None) for spec in self.inputs[len(inputs) :]))
        attributes = tuple(named.pop(spec.name, None) for spec in self.attributes)
        if named:
            raise TypeError(f"{self.name}: {', '.join(named)} is unknown, or given twice")
        return all_inputs, attributes

    def bind(self, inputs: Sequence[Any], keywords: Mapping[str, Any], soc: str = "any") -> _core.Call:
        call = _core.Call(self.number, *self.arrange(inputs, keywords))
        call.set_soc(soc)
        return call


SIGNATURES = [
    Signature(
        number,
        name,
        function,
        summary,
        [Input(*spec) for spec in inputs],
        [Attribute(*spec) for spec in attributes],
        [Output(*spec) for spec in outputs],
    )
    for number, (name, function, summary, inputs, attributes, outputs) in enumerate(_core.signatures())
]


def signature_of(op: str | Callable[..., Any]) -> Signature:
    """By CANN name, its snake case, or our function for the operator."""
    return SIGNATURES[_core.operator_number(op if isinstance(op, str) else op.__name__)]


def takes_any_spelling(function: Callable[P, R]) -> Callable[P, R]:
    """Lets an operator's keywords be spelled as the vendor does, at no cost to other calls."""
    signature = signature_of(function)

    @functools.wraps(function)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except TypeError:
            if signature.respell(keywords).keys() == keywords.keys():
                raise
        return function(*args, **signature.respell(keywords))

    return wrapper
