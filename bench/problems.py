"""Each operator's main path, as npuref, PyTorch and NumPy users would write it.

Widths match the defaults in workloads.h. Every form returns a tuple, with the first output first.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

import npuref
import npuref.torch_npu

Form = Callable[..., tuple[Any, ...]]

HIDDEN = 7168
WINDOW, STRIDE = 32, 16
EPS = 1e-6


@dataclass(frozen=True)
class Problem:
    inputs: tuple[Any, ...]
    ours: Callable[[str], tuple[Any, ...]]  # of a back end
    eager: list[Form]
    compiled: list[Form]
    numpy: Form | None  # of the inputs in float64
    npu: Callable[[], Any] | None = None  # the same call under torch_npu's name


def normal(*shape: int, dtype: Any = torch.bfloat16) -> Any:
    return torch.empty(shape, dtype=dtype).normal_()


def nsa_compress(tokens: int | None) -> Problem:
    """Decoding makes one window in each of `tokens` sequences."""
    sequences, length = (tokens, WINDOW) if tokens else (4, 20480)
    x, weight = normal(sequences, length, 4, 192), normal(WINDOW, 4)
    flat, ends = x.flatten(0, 1), torch.arange(1, sequences + 1) * length
    span = length - WINDOW + 1

    def ours(backend: Any) -> Any:
        return (
            npuref.nsa_compress(
                flat, weight, ends, compress_block_size=WINDOW, compress_stride=STRIDE, backend=backend
            ),
        )

    def einsum(x: Any, w: Any) -> tuple[Any, ...]:
        return (torch.einsum("bmhdk,kh->bmhd", x.unfold(1, WINDOW, STRIDE), w),)

    def matmul(x: Any, w: Any) -> tuple[Any, ...]:
        return (w.T[:, None] @ x.unfold(1, WINDOW, STRIDE).transpose(-1, -2),)

    def convolution(x: Any, w: Any) -> tuple[Any, ...]:
        filters = w.T.repeat_interleave(192, 0)[:, None, :, None]
        images = x.flatten(2)[:, :, None].permute(0, 3, 1, 2)
        y = torch.nn.functional.conv2d(images, filters, stride=(STRIDE, 1), groups=len(filters))
        return (y.permute(0, 2, 3, 1),)

    def reduction(x: Any, w: Any) -> tuple[Any, ...]:
        windows = x.unfold(1, WINDOW, STRIDE).permute(0, 1, 4, 2, 3)
        return ((windows * w[:, :, None].float()).sum(2).to(x.dtype),)

    def loop(x: Any, w: Any) -> tuple[Any, ...]:
        total: Any = sum(x[:, k : k + span : STRIDE] * w[k, :, None].float() for k in range(WINDOW))
        return (total.to(x.dtype),)

    def numpy(x: Any, w: Any) -> tuple[Any, ...]:
        windows = np.lib.stride_tricks.sliding_window_view(x, WINDOW, axis=1)[:, ::STRIDE]
        return (np.einsum("bmhdk,kh->bmhd", windows, w),)

    return Problem(
        (x, weight), ours, [einsum, matmul, convolution, reduction, loop], [reduction, loop], numpy
    )


def attention_worker_combine(tokens: int | None) -> Problem:
    x, scales = normal(tokens or 1024, 9, HIDDEN), normal(tokens or 1024, 8, dtype=torch.float32)
    context = bytearray(1024)
    struct.pack_into("<I", context, 4, 1)
    struct.pack_into("<Q", context, 280, x.nbytes)
    inputs = torch.frombuffer(context, dtype=torch.int8), scales, torch.zeros(1, dtype=torch.int32), x[None]

    def ours(backend: Any) -> Any:
        return npuref.attention_worker_combine(*inputs, hidden_size=HIDDEN, token_dtype=1, backend=backend)

    def reduction(x: Any, scales: Any) -> tuple[Any, ...]:
        return (((x[:, :8] * scales[..., None]).sum(1) + x[:, 8]).to(x.dtype),)

    def matmul(x: Any, scales: Any) -> tuple[Any, ...]:
        wide = x.float()
        return (torch.baddbmm(wide[:, 8:], scales[:, None], wide[:, :8]).to(x.dtype),)

    def loop(x: Any, scales: Any) -> tuple[Any, ...]:
        total = x[:, 8].float()
        for k in range(8):
            total.addcmul_(x[:, k], scales[:, k, None])
        return (total.to(x.dtype),)

    def numpy(x: Any, scales: Any) -> tuple[Any, ...]:
        return (np.einsum("rkh,rk->rh", x[:, :8], scales) + x[:, 8],)

    return Problem((x, scales), ours, [reduction, matmul, loop], [reduction, loop], numpy)


def encode_mx(x: Any, product: Any) -> tuple[Any, ...]:
    blocks = x.view(len(x), -1, 32)
    largest = blocks.abs().amax(-1, keepdim=True).float()
    codes = ((largest.view(torch.int32) >> 23) - 8).clamp_(min=0)
    factors = ((254 - codes) << 23).view(torch.float32).to(product)
    return (blocks * factors).clamp_(-448, 448).to(torch.float8_e4m3fn), codes.to(torch.uint8)


def encode_mx_in_numpy(x: Any) -> tuple[Any, ...]:
    blocks = x.reshape(len(x), -1, 32)
    exponents = np.frexp(np.abs(blocks).max(-1, keepdims=True))[1] - 9
    return np.clip(blocks * np.ldexp(1.0, -exponents), -448, 448), (exponents + 127).astype(np.uint8)


def dynamic_mx_quant(tokens: int | None) -> Problem:
    x = normal(tokens or 8192, HIDDEN)

    def ours(backend: Any) -> Any:
        return npuref.dynamic_mx_quant(x, dst_type=36, backend=backend)

    def narrow(x: Any) -> tuple[Any, ...]:
        return encode_mx(x, torch.bfloat16)

    def wide(x: Any) -> tuple[Any, ...]:
        return encode_mx(x, torch.float32)

    return Problem(
        (x,),
        ours,
        [narrow, wide],
        [narrow, wide],
        encode_mx_in_numpy,
        lambda: torch.ops.npu.npu_dynamic_mx_quant(x, dst_type=292),
    )


def attention_update(tokens: int | None) -> Problem:
    """A token is 128 heads. The peers get their shards stacked already."""
    rows = 128 * (tokens or 1024)
    lse, go = 3 * normal(4, rows, dtype=torch.float32), normal(4, rows, 128)
    shards = list(lse), list(go)

    def ours(backend: Any) -> Any:
        return npuref.attention_update(*shards, update_type=1, backend=backend)

    def reduction(lse: Any, go: Any) -> tuple[Any, ...]:
        merged = lse.logsumexp(0)
        return (go * (lse - merged).exp()[..., None]).sum(0).to(go.dtype), merged

    def loop(lse: Any, go: Any) -> tuple[Any, ...]:
        merged = lse.logsumexp(0)
        weights = (lse - merged).exp()[..., None]
        total = go[0] * weights[0]
        for i in range(1, 4):
            total.addcmul_(go[i], weights[i])
        return total.to(go.dtype), merged

    def numpy(lse: Any, go: Any) -> tuple[Any, ...]:
        merged = lse.max(0) + np.log(np.exp(lse - lse.max(0)).sum(0))
        return np.einsum("in,ind->nd", np.exp(lse - merged), go), merged

    return Problem(
        (lse, go),
        ours,
        [reduction, loop],
        [reduction, loop],
        numpy,
        lambda: torch.ops.npu.npu_attention_update(*shards, 1),
    )


def mhc_pre_inputs(tokens: int | None) -> tuple[Any, ...]:
    phi, alpha, bias = (normal(*shape, dtype=torch.float32) for shape in [(24, 4 * HIDDEN), (3,), (24,)])
    return normal(tokens or 2048, 4, HIDDEN), phi / 100, alpha, bias


def mhc_pre(tokens: int | None) -> Problem:
    x, phi, alpha, bias = mhc_pre_inputs(tokens)
    alphas = alpha.repeat_interleave(torch.tensor([4, 4, 16]))

    def ours(backend: Any) -> Any:
        return npuref.mhc_pre(x, phi, alpha, bias, backend=backend)

    def logits(v: Any, phi: Any, alphas: Any, bias: Any) -> Any:
        mean_square = torch.linalg.vector_norm(v, dim=1, keepdim=True).square() / v.shape[1]
        return v @ phi.T * torch.rsqrt(mean_square + EPS) * alphas + bias

    def matmul(x: Any, *parameters: Any) -> tuple[Any, ...]:
        wide = x.float()
        z = logits(wide.flatten(1), *parameters)
        return ((z[:, None, :4].sigmoid() + EPS) @ wide).to(x.dtype), 2 * z[:, 4:8].sigmoid(), z[:, 8:]

    def loop(x: Any, *parameters: Any) -> tuple[Any, ...]:
        z = logits(x.flatten(1).float(), *parameters)
        pre = z[:, :4].sigmoid() + EPS
        total: Any = sum(x[:, i] * pre[:, i, None] for i in range(4))
        return total.to(x.dtype), 2 * z[:, 4:8].sigmoid(), z[:, 8:]

    def numpy(x: Any, phi: Any, alphas: Any, bias: Any) -> tuple[Any, ...]:
        v = x.reshape(len(x), -1)
        z = v @ phi.T / np.sqrt(np.einsum("tc,tc->t", v, v) / v.shape[1] + EPS)[:, None] * alphas + bias
        gates = 1 / (1 + np.exp(-z[:, :8]))
        return np.einsum("ti,tid->td", gates[:, :4] + EPS, x), 2 * gates[:, 4:], z[:, 8:]

    return Problem(
        (x, phi, alphas, bias),
        ours,
        [matmul, loop],
        [matmul, loop],
        numpy,
        lambda: torch.ops.npu.npu_mhc_pre(x, phi, alpha, bias),
    )


PROBLEMS: dict[str, Callable[[int | None], Problem]] = {
    "NsaCompress": nsa_compress,
    "AttentionWorkerCombine": attention_worker_combine,
    "DynamicMxQuant": dynamic_mx_quant,
    "AttentionUpdate": attention_update,
    "MhcPre": mhc_pre,
}
"""Each takes the count of decoded tokens, or None for an input of more than 100 MB."""
