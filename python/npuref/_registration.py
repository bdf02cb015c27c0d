"""Registers a function as a torch operator whose gradient is right, or else raises when it is asked for."""

import functools
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map, tree_unflatten

from npuref._gradients import Gradient

_library = torch.library.Library("npuref", "FRAGMENT")


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    members = (x for value in values for x in (value if isinstance(value, list | tuple) else [value]))
    return [x for x in members if isinstance(x, torch.Tensor)]


def namer(schema: Any) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Names every argument of a kernel. The dispatcher leaves out those that have their default values."""
    defaults = {argument.name: argument.default_value for argument in schema.arguments}
    return lambda arguments, keywords: {
        **defaults,
        **dict(zip(defaults, arguments, strict=False)),
        **keywords,
    }


def _refuse(grad: torch.Tensor, like: torch.Tensor, op: str) -> torch.Tensor:
    raise RuntimeError(f"{op} has no gradient in npuref; detach its inputs, or call it under torch.no_grad()")


# torch.compile traces the backward pass before anyone asks for it, so the refusal is a step in its graph.
_library.define("_no_gradient(Tensor grad, Tensor like, str op) -> Tensor")
_library.impl("_no_gradient", _refuse, "CompositeExplicitAutograd")
torch.library.register_fake(
    "npuref::_no_gradient", lambda grad, like, op: torch.empty_like(like), lib=_library
)


class _Call:
    """One call under autograd. Its tensors travel apart from it, as a flat list."""

    def __init__(self, op: Any, gradient: Gradient | None, layout: Any, others: dict[str, Any]) -> None:
        self.op, self.gradient, self.layout, self.others = op, gradient, layout, others
        self.name = op.__name__.partition(".")[0].lstrip("_")

    def forward(self, tensors: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self.op(**tree_unflatten(tensors, self.layout), **self.others)

    def backward(self, tensors: Any, grads: list[Any]) -> list[Any]:
        some_grad = next((grad for grad in grads if grad is not None), None)
        if some_grad is None:
            return [None] * len(tensors)
        if self.gradient is None:
            return [torch.ops.npuref._no_gradient(some_grad, x, self.name) for x in tensors]
        inputs = tree_unflatten(tensors, self.layout)
        attributes = {key: value for key, value in self.others.items() if value is not None}
        found = self.gradient.function(inputs, SimpleNamespace(**attributes), grads[: self.gradient.outputs])
        return tree_leaves([found.get(key, tree_map(lambda _: None, value)) for key, value in inputs.items()])  # type: ignore[no-any-return]


class _Autograd(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: torch.Tensor) -> Any:
        ctx.call = call
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        outputs = call.forward(tensors)
        if isinstance(outputs, tuple):
            covered = call.gradient.outputs if call.gradient else len(outputs)
            # An output that is not produced has the plain size [0], even where other sizes are symbols.
            absent = [
                y for y in outputs[:covered] if [n if isinstance(n, int) else None for n in y.shape] == [0]
            ]
            ctx.mark_non_differentiable(*absent, *outputs[covered:])
        return outputs

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        found = ctx.call.backward(ctx.saved_tensors, list(grads))
        return None, *(
            grad if needed else None for grad, needed in zip(found, ctx.needs_input_grad[1:], strict=True)
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise RuntimeError(f"{ctx.call.name} has no gradient in forward mode in npuref")


def _under_autograd(op: Any, gradient: Gradient | None, *arguments: Any, **keywords: Any) -> Any:
    needs_grad = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments, **keywords)
    if not needs_grad and torch.autograd.forward_ad._current_level < 0:
        with torch._C._AutoDispatchBelowAutograd():
            return op(*arguments, **keywords)
    named = namer(op._schema)(arguments, keywords)
    tensors, layout = tree_flatten({key: named.pop(key) for key in list(named) if tensors_in([named[key]])})
    return _Autograd.apply(_Call(op, gradient, layout, named), *tensors)


def register(
    library: Any,
    schema: str,
    real: Callable[..., Any],
    fake: Callable[..., Any],
    gradient: Gradient | None = None,
) -> None:
    """`fake` gives empty outputs of the right types, for tracing."""
    name = library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    op = getattr(getattr(torch.ops, library.ns), name).default
    library.impl(name, torch.compiler.disable(real), "CompositeExplicitAutograd")
    library.impl(name, torch.compiler.disable(functools.partial(_under_autograd, op, gradient)), "Autograd")
    torch.library.register_fake(op, fake, lib=library)
