"""The peers of the operators that complete an mHC layer, an MX linear layer and their training."""

from typing import Any

import ml_dtypes
import numpy as np
import torch
from problems import (
    EPS,
    HIDDEN,
    STRIDE,
    WINDOW,
    Form,
    Problem,
    encode_mx,
    encode_mx_in_numpy,
    mhc_pre,
    mhc_pre_inputs,
    normal,
)

import npuref

Tensors = tuple[Any, ...]


def floats(*shape: int) -> Any:
    return normal(*shape, dtype=torch.float32)


def mhc_post(tokens: int | None) -> Problem:
    count = tokens or 2048
    inputs = normal(count, 4, HIDDEN), floats(count, 4, 4), normal(count, HIDDEN), floats(count, 4)

    def ours(backend: Any) -> Tensors:
        return (npuref.mhc_post(*inputs, backend=backend),)

    def matmul(x: Any, res: Any, out: Any, post: Any) -> Tensors:
        return ((res.mT @ x.float()).addcmul_(post[..., None], out[:, None]).to(x.dtype),)

    def loop(x: Any, res: Any, out: Any, post: Any) -> Tensors:
        total = post[..., None] * out[:, None]
        for i in range(4):
            total.addcmul_(res[:, i, :, None], x[:, i, None])
        return (total.to(x.dtype),)

    def numpy(x: Any, res: Any, out: Any, post: Any) -> Tensors:
        return (res.transpose(0, 2, 1) @ x + post[..., None] * out[:, None],)

    return Problem(
        inputs, ours, [matmul, loop], [matmul, loop], numpy, lambda: torch.ops.npu.npu_mhc_post(*inputs)
    )


def mhc_sinkhorn(tokens: int | None) -> Problem:
    """The large case is a long prefill, although that is only 4 MB."""
    x = floats(tokens or 65536, 4, 4)

    def ours(backend: Any) -> Any:
        return npuref.mhc_sinkhorn(x, backend=backend)[:1]

    def scaled(c: Any, row: int, column: int) -> Any:
        for step in range(1, 40):
            c = c / (c.sum(column if step % 2 else row, keepdims=True) + EPS)
        return c

    def plain(x: Any) -> Tensors:
        return (scaled(x.softmax(-1) + EPS, 2, 1),)

    def tokens_last(x: Any) -> Tensors:
        return (scaled(x.permute(1, 2, 0).contiguous().softmax(1) + EPS, 1, 0).permute(2, 0, 1).contiguous(),)

    def numpy(x: Any) -> Tensors:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return (scaled(powers / powers.sum(-1, keepdims=True) + EPS, 2, 1),)

    return Problem((x,), ours, [plain, tokens_last], [plain, tokens_last], numpy)


def npu_hc_pre(tokens: int | None) -> Problem:
    """MhcPre, then MhcSinkhorn of its third output."""
    x, phi, alpha, bias = mhc_pre_inputs(tokens)
    alphas = alpha.repeat_interleave(torch.tensor([4, 4, 16]))
    first_steps, second_step = mhc_pre(1).eager, mhc_sinkhorn(1).eager[-1]

    def both(first_step: Form) -> Form:
        def form(*inputs: Any) -> Tensors:
            y, post, mixes = first_step(*inputs)
            return y, post, *second_step(mixes.reshape(-1, 4, 4))

        form.__name__ = first_step.__name__
        return form

    forms = [both(step) for step in first_steps]
    return Problem(
        (x, phi, alphas, bias), lambda _: torch.ops.custom.npu_hc_pre(x, phi, alpha, bias), forms, forms, None
    )


def anti_mx_quant(tokens: int | None) -> Problem:
    x, scales = npuref.dynamic_mx_quant(normal(tokens or 8192, HIDDEN), dst_type=36)

    def ours(backend: Any) -> Tensors:
        return (npuref.anti_mx_quant(x, scales, backend=backend),)

    def product(codes: Any, exponents: Any) -> Tensors:
        blocks = codes.view(torch.float8_e4m3fn).view(len(codes), -1, 32).to(torch.bfloat16)
        return (blocks * (exponents.view(len(codes), -1, 1).to(torch.int16) << 7).view(torch.bfloat16),)

    def numpy(codes: Any, exponents: Any) -> Tensors:
        blocks = codes.astype(np.uint8).view(ml_dtypes.float8_e4m3fn).reshape(len(codes), -1, 32)
        return (blocks.astype(np.float64) * np.exp2(exponents.reshape(len(codes), -1, 1) - 127),)

    return Problem((x.view(torch.uint8), scales.view(torch.uint8)), ours, [product], [product], numpy)


def nsa_compress_grad(tokens: int | None) -> Problem:
    """A window is two strides, so each stride of tokens meets two windows."""
    sequences, length = (tokens, WINDOW) if tokens else (4, 20480)
    gradient = normal(sequences, length // STRIDE - 1, 4, 192)
    x, weight = normal(sequences, length, 4, 192), normal(WINDOW, 4)
    operands = gradient.flatten(0, 1), x.flatten(0, 1), weight, torch.arange(1, sequences + 1) * length

    def ours(backend: Any) -> Tensors:
        sizes = {"compress_block_size": WINDOW, "compress_stride": STRIDE}
        return tuple(npuref.nsa_compress_grad(*operands, **sizes, backend=backend))

    def by_halves(g: Any, x: Any, w: Any, cat: Any) -> Tensors:
        strides = x.reshape(sequences, -1, STRIDE, 4, 192)
        own, earlier = (cat(parts, 1)[:, :, None] for parts in ([g, 0 * g[:, :1]], [0 * g[:, :1], g]))
        d_w = [(strides * half).sum((0, 1, 4)) for half in (own, earlier)]
        return own * w[:STRIDE, :, None] + earlier * w[STRIDE:, :, None], cat(d_w, 0)

    def halves(g: Any, x: Any, w: Any) -> Tensors:
        return tuple(part.to(x.dtype) for part in by_halves(g.float(), x, w.float(), torch.cat))

    def numpy(g: Any, x: Any, w: Any) -> Tensors:
        return by_halves(g, x, w, np.concatenate)

    return Problem((gradient, x, weight), ours, [halves], [halves], numpy)


def mhc_pre_backward(tokens: int | None) -> Problem:
    """The peers are the backward formula alone, as autograd would compile it."""
    count = tokens or 2048
    x, phi, alpha, gamma = (
        normal(count, 4, HIDDEN),
        floats(24, 4 * HIDDEN) / 100,
        floats(3),
        floats(4, HIDDEN),
    )
    _, h_post, _, *saved = npuref.mhc_pre(x, phi, alpha, floats(24), gamma, out_flag=1)
    others = normal(count, HIDDEN), floats(count, 4), floats(count, 4, 4), *saved, h_post, gamma
    alphas = alpha.repeat_interleave(torch.tensor([4, 4, 16]))

    def ours(backend: Any) -> Tensors:
        return tuple(npuref.mhc_pre_backward(x, phi, alpha, *others, backend=backend))

    def gradients(cat: Any, x: Any, phi: Any, alphas: Any, *others: Any) -> Tensors:
        d_hin, d_post, d_res, inv_rms, h_mix, pre, post, gamma = others
        v, norm, gamma = x.reshape(count, -1), inv_rms[:, None], gamma.reshape(-1)
        d_pre = (x * d_hin[:, None]).sum(-1) * (pre - EPS) * (1 - pre + EPS)
        d_z = cat([d_pre, d_post * post * (1 - post / 2), d_res.reshape(count, -1)], 1)
        d_mix = d_z * alphas * norm
        through_norm = (d_mix * h_mix).sum(1)[:, None] * norm**2 / v.shape[1]
        d_x = (d_mix @ (phi * gamma) - through_norm * v).reshape(x.shape) + pre[..., None] * d_hin[:, None]
        sums = d_mix.T @ v
        return d_x, sums * gamma, (d_z * h_mix * norm).sum(0), d_z.sum(0), (sums * phi).sum(0)

    def formula(x: Any, *rest: Any) -> Tensors:
        d_x, *parameters = gradients(torch.cat, x.float(), *rest)
        return d_x.to(x.dtype), *parameters

    def numpy(*operands: Any) -> Tensors:
        return gradients(np.concatenate, *operands)

    return Problem((x, phi, alphas, *others), ours, [formula], [formula], numpy)


def rms_norm_dynamic_mx_quant(tokens: int | None) -> Problem:
    """Its codes are steps of an inexact value, so the peers are held to the scales, which come first."""
    x, gamma = normal(tokens or 8192, HIDDEN), normal(HIDDEN)

    def ours(backend: Any) -> Tensors:
        y, scales, _ = npuref.rms_norm_dynamic_mx_quant(x, gamma, dst_type=36, backend=backend)
        return scales.view(torch.uint8), y

    def fused(x: Any, gamma: Any) -> Tensors:
        return encode_mx(torch.nn.functional.rms_norm(x, (HIDDEN,), gamma, EPS), torch.bfloat16)[::-1]

    def numpy(x: Any, gamma: Any) -> Tensors:
        return encode_mx_in_numpy(x / np.sqrt((x * x).mean(1, keepdims=True) + EPS) * gamma)[::-1]

    return Problem((x, gamma), ours, [fused], [fused], numpy)


LAYER_PROBLEMS = {
    "MhcPost": mhc_post,
    "MhcSinkhorn": mhc_sinkhorn,
    "npu_hc_pre": npu_hc_pre,
    "AntiMxQuant": anti_mx_quant,
    "NsaCompressGrad": nsa_compress_grad,
    "MhcPreBackward": mhc_pre_backward,
    "RmsNormDynamicMxQuant": rms_norm_dynamic_mx_quant,
}
