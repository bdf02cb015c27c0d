"""Gradients against float64 autograd of each operator's formula, which is written here a second time."""

import math

import pytest
from samples import as_tuple, each
from torch_samples import torch

import npuref.torch


def attention_update(lse, go, update_type):
    logits = torch.stack([x.where(x != math.inf, -math.inf) for x in lse])
    return torch.einsum("sn,snd->nd", logits.softmax(0), torch.stack(go)), logits.logsumexp(0)


def nsa_compress(x, weight, ends, compress_block_size, compress_stride):
    sequences = x.tensor_split(ends[:-1].tolist())
    windows = [
        s.unfold(0, compress_block_size, compress_stride) for s in sequences if len(s) >= compress_block_size
    ]
    return (torch.einsum("mhdk,kh->mhd", torch.cat(windows), weight),)


def mhc_pre(x, phi, alpha, bias, gamma=None, out_flag=0, norm_eps=1e-6, hc_eps=1e-6):
    n = x.shape[-2]
    inv_rms = 1 / (x.pow(2).mean((-1, -2)) + norm_eps).sqrt()
    h_mix = torch.einsum("...v,kv->...k", (x if gamma is None else x * gamma.view(n, -1)).flatten(-2), phi)
    parts = zip(
        (h_mix * inv_rms[..., None]).tensor_split([n, 2 * n], -1),
        alpha,
        bias.tensor_split([n, 2 * n]),
        strict=False,
    )
    pre, post, *res = (part * a + b for part, a, b in parts)
    h_pre = pre.sigmoid() + hc_eps
    h_res = res[0].unflatten(-1, (n, n)) if res else None
    extra = (inv_rms, h_mix, h_pre) if out_flag else ()
    return torch.einsum("...n,...nd->...d", h_pre, x), 2 * post.sigmoid(), h_res, *extra


def mhc_post(x, h_res, h_out, h_post):
    mixed = x if h_res is None else torch.einsum("...ij,...id->...jd", h_res, x)
    return (torch.einsum("...j,...d->...jd", h_post, h_out) + mixed,)


def mhc_sinkhorn(x, eps, num_iters):
    y = x.softmax(-1) + eps
    for i in range(num_iters):
        y = y / (y.sum(-1, keepdim=True) + eps) if i else y
        y = y / (y.sum(-2, keepdim=True) + eps)
    return (y,)


def calls():
    generator = torch.Generator().manual_seed(1)

    def real(*shape):
        return torch.randn(shape, generator=generator)

    def half(*shape):
        return real(*shape).half()

    empty_shard = torch.tensor([math.inf, -math.inf, 0.5])
    return {
        "attention_update": (
            attention_update,
            [[real(3), real(3), empty_shard], [real(3, 8) for _ in range(3)]],
            {"update_type": 1},
        ),
        "nsa_compress": (
            nsa_compress,
            [half(13, 2, 8), half(4, 2), torch.tensor([2, 8, 13])],
            {"compress_block_size": 4, "compress_stride": 2},
        ),
        "mhc_pre": (mhc_pre, [half(5, 4, 16), real(24, 64) / 8, real(3), real(24)], {}),
        "mhc_pre with all": (
            mhc_pre,
            [half(2, 3, 4, 16), real(24, 64) / 8, real(3), real(24), real(64)],
            {"out_flag": 1, "norm_eps": 0.5, "hc_eps": 0.25},
        ),
        "mhc_pre with two alphas": (mhc_pre, [half(5, 4, 16), real(8, 64) / 8, real(2), real(8)], {}),
        "mhc_post": (mhc_post, [half(5, 4, 16), real(5, 4, 4), half(5, 16), real(5, 4)], {}),
        "mhc_post without h_res": (mhc_post, [half(5, 4, 16), None, half(5, 16), real(5, 4)], {}),
        "mhc_sinkhorn": (mhc_sinkhorn, [real(5, 4, 4)], {"eps": 0.125, "num_iters": 3}),
    }


def is_real(x):
    return x is not None and x.is_floating_point()


def gradients(function, inputs, like):
    """Of a fixed random weighting of the outputs that `like` has."""
    inputs = each(lambda x: x.clone().requires_grad_() if is_real(x) else x, inputs)
    generator = torch.Generator().manual_seed(2)
    pairs = [
        (y, known) for y, known in zip(as_tuple(function(*inputs)), like, strict=False) if known is not None
    ]
    sum((y * torch.randint(-4, 5, known.shape, generator=generator)).sum() for y, known in pairs).backward()
    return [x.grad for x in torch.utils._pytree.tree_leaves(inputs) if is_real(x)]


@pytest.mark.parametrize("entry", ["function", "torch.ops", "compiled"])
@pytest.mark.parametrize("name", calls())
def test_gradients_agree_with_float64(name, entry):
    formula, inputs, attributes = calls()[name]
    operator = getattr(torch.ops.npuref if entry == "torch.ops" else npuref, formula.__name__)

    def ours(*inputs):
        return tuple(as_tuple(operator(*inputs, **attributes)))

    if entry == "compiled":
        torch.compiler.reset()
        ours = torch.compile(ours, fullgraph=True, backend="aot_eager")
    exact = each(lambda x: x.double() if is_real(x) else x, inputs)
    like = formula(*exact, **attributes)
    expected = gradients(lambda *inputs: formula(*inputs, **attributes), exact, like)
    for got, wanted in zip(gradients(ours, inputs, like), expected, strict=True):
        tolerance = 2**-10 if got.dtype == torch.float16 else 1e-5
        torch.testing.assert_close(
            got.double(), wanted, rtol=tolerance, atol=1e-5 * wanted.abs().max().item()
        )


@pytest.mark.parametrize("name", ["attention_update", "nsa_compress", "mhc_pre", "mhc_post", "mhc_sinkhorn"])
def test_opcheck_with_gradients(name):
    _, inputs, attributes = calls()[name]
    inputs = each(lambda x: x.requires_grad_(is_real(x)), inputs)
    torch.library.opcheck(getattr(torch.ops.npuref, name), tuple(inputs), attributes)


def test_second_derivatives_are_right():
    _, (lse, go), _ = calls()["attention_update"]

    def hessian(merge, first):
        return torch.autograd.functional.hessian(
            lambda x: merge([x, *lse[1:]], go, update_type=1)[0].square().sum(), first
        )

    torch.testing.assert_close(
        hessian(npuref.attention_update, lse[0]), hessian(attention_update, lse[0]), rtol=1e-4, atol=1e-5
    )
