"""The operators' gradients. Most are torch's own, of the operator's formula in float32."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_map_only

Tensor = Any


class Gradient(NamedTuple):
    outputs: int
    """How many of the leading outputs it covers. The rest are the operator's notes for itself."""
    function: Callable[[dict[str, Any], SimpleNamespace, Sequence[Tensor]], dict[str, Any]]
    """From the given inputs by name, the attributes, and the outputs' gradients or None, to the inputs'."""


def _of_formula(formula: Callable[..., Sequence[Tensor]], outputs: int) -> Gradient:
    def function(inputs: dict[str, Any], attributes: SimpleNamespace, grads: Sequence[Tensor]) -> Any:
        def evaluate(inputs: dict[str, Any]) -> list[Tensor]:
            values = formula(attributes, **tree_map_only(torch.Tensor, torch.Tensor.float, inputs))
            return [value for value, grad in zip(values, grads, strict=True) if grad is not None]

        with torch.autocast("cpu", enabled=False):
            values, pull_back = torch.func.vjp(evaluate, inputs)
            given = (grad for grad in grads if grad is not None)
            return pull_back([grad.float().reshape(y.shape) for grad, y in zip(given, values, strict=True)])[
                0
            ]

    return Gradient(outputs, function)


def _attention_update(_: SimpleNamespace, lse: list[Tensor], go: list[Tensor]) -> Sequence[Tensor]:
    logits = torch.stack(lse)
    logits = logits.masked_fill(logits == math.inf, -math.inf)
    starting_state = [torch.full_like(logits[:1], -1e38)] if len(lse) > 16 else []
    merged = torch.cat([logits, *starting_state]).logsumexp(0)
    return ((logits - merged).exp()[..., None] * torch.stack(go)).sum(0), merged


def _mhc_pre(
    attributes: SimpleNamespace, x: Tensor, phi: Tensor, alpha: Tensor, bias: Tensor, gamma: Tensor = None
) -> Sequence[Tensor]:
    n, v = x.shape[-2], x.flatten(-2)
    inv_rms = (v.square().mean(-1) + attributes.norm_eps).rsqrt()
    h_mix = (v if gamma is None else v * gamma.flatten()) @ phi.T
    section = (torch.arange(bias.shape[0], device=bias.device) // n).clamp(max=2)
    z = h_mix * inv_rms[..., None] * alpha[section] + bias
    h_pre = z[..., :n].sigmoid() + attributes.hc_eps
    return (
        (h_pre[..., None] * x).sum(-2),
        2 * z[..., n : 2 * n].sigmoid(),
        z[..., 2 * n :],
        inv_rms,
        h_mix,
        h_pre,
    )


def _mhc_post(
    _: SimpleNamespace, x: Tensor, h_out: Tensor, h_post: Tensor, h_res: Tensor = None
) -> Sequence[Tensor]:
    return [h_post[..., None] * h_out[..., None, :] + (x if h_res is None else h_res.mT @ x)]


def _mhc_sinkhorn(attributes: SimpleNamespace, h_res: Tensor) -> Sequence[Tensor]:
    y = h_res.softmax(-1) + attributes.eps
    for axis in [-2, *[-1, -2] * (attributes.num_iters - 1)]:
        y = y / (y.sum(axis, keepdim=True) + attributes.eps)
    return [y]


def _nsa_compress(
    inputs: dict[str, Any], attributes: SimpleNamespace, grads: Sequence[Tensor]
) -> dict[str, Any]:
    input_grad, weight_grad = torch.ops.npuref.nsa_compress_grad(
        grads[0], *inputs.values(), **vars(attributes)
    )
    return {"input": input_grad, "weight": weight_grad}


GRADIENTS = {
    "attention_update": _of_formula(_attention_update, outputs=2),
    "mhc_post": _of_formula(_mhc_post, outputs=1),
    "mhc_pre": _of_formula(_mhc_pre, outputs=6),
    "mhc_sinkhorn": _of_formula(_mhc_sinkhorn, outputs=1),
    "nsa_compress": Gradient(1, _nsa_compress),
}
