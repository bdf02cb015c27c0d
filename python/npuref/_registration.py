"""Registers a function as a torch operator that never gives a wrong gradient: asking for one raises."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import torch

_library = torch.library.Library("npuref", "FRAGMENT")


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    members = (x for value in values for x in (value if isinstance(value, list | tuple) else [value]))
    return [x for x in members if isinstance(x, torch.Tensor)]


def _refuse(grad: torch.Tensor, like: torch.Tensor, op: str) -> torch.Tensor:
    raise RuntimeError(f"{op} has no gradient in npuref; detach its inputs, or call it under torch.no_grad()")


# torch.compile traces the backward pass before anyone asks for it, so the refusal is a step in its graph.
_library.define("_no_gradient(Tensor grad, Tensor like, str op) -> Tensor")
_library.impl("_no_gradient", _refuse, "CompositeExplicitAutograd")
torch.library.register_fake(
    "npuref::_no_gradient", lambda grad, like, op: torch.empty_like(like), lib=_library
)


class _WithoutGradient(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, op: str, compute: Callable[[], Any], *inputs: torch.Tensor) -> Any:
        ctx.op = op
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*inputs)
        return compute()

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        grad = next((grad for grad in grads if grad is not None), None)
        wanted = zip(ctx.saved_tensors, ctx.needs_input_grad[2:], strict=True)
        refuse = torch.ops.npuref._no_gradient
        return (
            None,
            None,
            *(refuse(grad, x, ctx.op) if needs and grad is not None else None for x, needs in wanted),
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise RuntimeError(f"{ctx.op} has no gradient in npuref, in forward mode either")


def _under_autograd(op: Any, *arguments: Any, **keywords: Any) -> Any:
    def compute() -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments, **keywords)

    inputs = tensors_in([*arguments, *keywords.values()])
    in_forward_mode = torch.autograd.forward_ad._current_level >= 0
    if in_forward_mode or (torch.is_grad_enabled() and any(x.requires_grad for x in inputs)):
        return _WithoutGradient.apply(op.__name__.partition(".")[0], compute, *inputs)
    return compute()


def register(library: Any, schema: str, real: Callable[..., Any], fake: Callable[..., Any]) -> None:
    """`fake` gives empty outputs of the right types, for tracing."""
    name = library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    op = getattr(getattr(torch.ops, library.ns), name).default
    library.impl(name, torch.compiler.disable(real), "CompositeExplicitAutograd")
    library.impl(name, torch.compiler.disable(functools.partial(_under_autograd, op)), "Autograd")
    torch.library.register_fake(op, fake, lib=library)
