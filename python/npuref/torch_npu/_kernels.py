"""Registers the operators with torch: whole, or only as CPU kernels where their owner has defined them."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from npuref import _core
from npuref._gradients import GRADIENTS
from npuref._registration import namer, register
from npuref.operators import torch_watches
from npuref.torch_npu._composed import HC_OPERATORS, QUANT_MATMUL, fake_quant_matmul, quant_matmul
from npuref.torch_npu._entries import ENTRIES

Implementation = Callable[[dict[str, Any]], Any]


class Refusal(RuntimeError, _core.Error):
    """torch_npu raises RuntimeError where npuref raises ValueError."""


@functools.cache
def _library(namespace: str) -> Any:
    return torch.library.Library(namespace, "FRAGMENT")


def _kernel(schema: Any, implementation: Implementation) -> Callable[..., Any]:
    by_name = namer(schema)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        try:
            return implementation(by_name(arguments, keywords))
        except Refusal:
            raise
        except ValueError as error:
            raise Refusal(f"{schema.name}: {error}") from error

    return kernel


def _opaque(text: str, run: Implementation, fake: Implementation) -> Implementation:
    """The same as one step that torch does not look into, since many of its tools fail on an FP4 tensor."""
    schema = torch._C.parse_schema(text)
    register(_library("npuref"), f"_{text}", _kernel(schema, run), _kernel(schema, fake))
    op = getattr(torch.ops.npuref, f"_{schema.name}")
    return lambda arguments: op(**arguments) if torch_watches(torch, arguments.values()) else run(arguments)


def _add(namespace: str, text: str, run: Implementation, may_define: bool) -> None:
    """`run` is made of torch operators, so it serves fake tensors too, and has their gradients."""
    schema, library = torch._C.parse_schema(text), _library(namespace)
    kernel = torch.compiler.disable(_kernel(schema, run))
    if hasattr(getattr(torch.ops, namespace), schema.name):
        library.impl(schema.name, kernel, "CPU")
        library.impl(schema.name, kernel, "AutogradCPU")
    elif may_define:
        library.define(text, tags=(torch.Tag.pt2_compliant_tag,))
        library.impl(schema.name, kernel, "CompositeImplicitAutograd")


def add_operators(may_define: bool) -> None:
    for entry in ENTRIES:
        run = entry.run if entry.op.function in GRADIENTS else _opaque(entry.text, entry.run, entry.fake)
        _add("npu", entry.text, functools.partial(entry.around, run), may_define)
    _add("npu", QUANT_MATMUL, _opaque(QUANT_MATMUL, quant_matmul, fake_quant_matmul), may_define)
    for namespace, text, function in HC_OPERATORS:
        _add(namespace, text, function, may_define)
