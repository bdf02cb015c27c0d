"""Prints npuref/operators.py from the C++ signatures, so that editors and mypy see real functions."""

import textwrap

from npuref._signature import SIGNATURES, Attribute, Input, Signature

HEADER = '''"""The operators. Written by python/write_operators.py; edit that file and not this one."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from npuref import _core
from npuref._signature import takes_any_spelling

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""
'''

COMMON_ARGUMENTS = [
    "out: arrays to write into, in the order of the outputs; None asks for a new one.",
    "backend: kernels, or the slower reference.",
]


def input_parameter(spec: Input) -> str:
    return f"{spec.name}: " + (
        "Sequence[Array]" if spec.is_list else "Array | None = None" if spec.optional else "Array"
    )


def attribute_parameter(spec: Attribute) -> str:
    annotation = "int | str | Any" if spec.type == "dtype" else spec.type
    if spec.required:
        return f"{spec.name}: {annotation}"
    if spec.default is None:
        annotation += " | None"
    return f"{spec.name}: {annotation} = {spec.default!r}".replace("'", '"')


def section(title: str, entries: list[str]) -> list[str]:
    wrapped = [
        textwrap.wrap(entry, 106, initial_indent=" " * 4, subsequent_indent=" " * 8) for entry in entries
    ]
    return ["", f"{title}:", *(line for lines in wrapped for line in lines)]


def docstring(op: Signature) -> list[str]:
    inputs = [
        f"{spec.name}: {'each ' * spec.is_list}{' or '.join(spec.dtypes)}; {spec.shape}."
        for spec in op.inputs
    ]
    attributes = [f"{spec.name}: {spec.meaning}." for spec in op.attributes]
    return [
        f'"""{op.summary}',
        *section("Args", inputs + attributes + COMMON_ARGUMENTS),
        *section("Returns", [f"{spec.name}: {spec.type}." for spec in op.outputs]),
        *section("Raises", ["ValueError: the call breaks one of the operator's rules."]),
        '"""',
    ]


def as_tuple(specs: list[Input] | list[Attribute]) -> str:
    return f"({', '.join(spec.name for spec in specs)}{',' * (len(specs) == 1)})"


def indented(lines: list[str]) -> str:
    return textwrap.indent("\n".join(lines), " " * 4)


def definition(op: Signature) -> str:
    several = len(op.outputs) > 1
    result = f"{op.name}Outputs" if several else "Array"
    parameters = [
        *map(input_parameter, op.inputs),
        "*",
        *map(attribute_parameter, op.attributes),
        f"out: {'Sequence[Array | None]' if several else 'Array'} | None = None",
        'backend: Literal["kernels", "reference"] = "kernels"',
    ]
    run = f"_core.run({op.number}, inputs, attributes, out, backend)"
    body = [
        *docstring(op),
        f"inputs = {as_tuple(op.inputs)}",
        f"attributes = {as_tuple(op.attributes)}",
        f"return {result}._make({run})" if several else f"return {run}[0]",
    ]
    fields = indented([f"{spec.name}: Array" for spec in op.outputs])
    return (f"class {result}(NamedTuple):\n{fields}\n\n\n" if several else "") + (
        f"@takes_any_spelling\ndef {op.function}(\n"
        f"{indented([parameter + ',' for parameter in parameters])}\n) -> {result}:\n{indented(body)}\n"
    )


if __name__ == "__main__":
    print("\n\n".join([HEADER, *map(definition, SIGNATURES)]), end="")
