"""Five of the operators in plain PyTorch, for any device. torch_port.py serves them to npuref."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
Attributes = dict[str, Any]

E5M2, E4M3, E2M1, E1M2 = 35, 36, 40, 41


def nsa_compress(inputs: Tensors, attrs: Attributes) -> Tensors:
    x, weight = inputs["input"], inputs["weight"]
    length, stride = attrs["compressBlockSize"], attrs["compressStride"]
    lengths = inputs["actSeqLenOptional"]
    ends = (lengths.cumsum(0) if attrs["actSeqLenType"] == 1 else lengths).tolist()
    starts = [
        s
        for begin, end in zip([0, *ends], ends, strict=False)
        for s in range(begin, end - length + 1, stride)
    ]
    rows = torch.tensor(starts, dtype=torch.int64)[:, None] + torch.arange(length)
    return {"output": torch.einsum("mkhd,kh->mhd", x[rows].float(), weight.float()).to(x.dtype)}


def attention_update(inputs: Tensors, attrs: Attributes) -> Tensors:
    shards = range(len(inputs) // 2)
    lse = torch.stack([inputs[f"lse.{i}"] for i in shards])
    go = torch.stack([inputs[f"go.{i}"] for i in shards])
    lse = lse.masked_fill(lse == math.inf, -math.inf)
    if len(shards) > 16:
        lse = torch.cat([lse, torch.full_like(lse[:1], -1e38)])
        go = torch.cat([go, torch.zeros_like(go[:1])])
    top = lse.amax(0)
    merged = top + (lse - top).exp().sum(0).log()
    output = torch.einsum("sn,snd->nd", (lse - merged).exp(), go.float()).to(go.dtype)
    return {"output": output, "lse_m": merged} if attrs["update_type"] == 1 else {"output": output}


def magnitudes(dst_type: int) -> Tensor:
    """Every finite magnitude of a narrow float, in the order of its codes."""
    if dst_type == E2M1:
        return torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    if dst_type == E1M2:
        return torch.arange(8) / 4
    dtype, count = (torch.float8_e5m2, 0x7C) if dst_type == E5M2 else (torch.float8_e4m3fn, 0x7F)
    return torch.arange(count, dtype=torch.uint8).view(dtype).float()


def decode_e8m0(codes: Tensor) -> Tensor:
    return codes.to(torch.uint8).view(torch.float8_e8m0fnu).float()


def attention_worker_combine(inputs: Tensors, attrs: Attributes) -> Tensors:
    context = inputs["schedule_context"].view(torch.uint32).cpu()
    batch, hidden, kind = int(context[72]), attrs["hidden_size"], attrs["token_dtype"]
    if attrs["need_schedule"] == 1:
        batch = (batch + 1) % 2**32 % int(context[1])
    tokens, scales = inputs["token_data"][batch], inputs["expert_scales"]
    if kind == 4:
        codes = torch.stack([tokens & 15, tokens >> 4], -1).flatten(-2)[..., :hidden]
        tokens = torch.cat([magnitudes(E2M1), -magnitudes(E2M1)])[codes.long()]
    elif kind >= 2:
        tokens = tokens.view(torch.float8_e5m2 if kind == 2 else torch.float8_e4m3fn)
    if kind >= 2:
        weights = decode_e8m0(scales.view(torch.uint8)).repeat_interleave(32, -1)[..., :hidden]
    else:
        weights = torch.nn.functional.pad(scales, (0, 1), value=1)[..., None]
    # The order of this sum is part of the operator.
    total = torch.zeros(len(tokens), hidden)
    for product in (tokens.float() * weights).unbind(1):
        total += product
    return {
        "y": total.to(torch.float16 if kind == 0 else torch.bfloat16),
        "next_layer_id": inputs["layer_id"] + 1,
    }


def fields(values: Tensor) -> tuple[Tensor, Tensor]:
    bits = values.view(torch.int32)
    return bits >> 23 & 0xFF, bits & 0x7FFFFF


def narrowed_maximum(top: Tensor, x: Tensor, axis: int) -> Tensor:
    """The block maximum as the kernel variant that x selects holds it under scale_alg 2."""
    is_last = axis == x.dim() - 1
    if x.dtype == torch.float32 and is_last:
        return (top.view(torch.int32) & -0x10000).view(torch.float32)
    is_short = not is_last and x.shape[axis] < 32 and math.prod(x.shape[axis + 1 :]) <= 128
    return top if x.dtype == torch.float16 and is_short else top.bfloat16().float()


def scale_codes(top: Tensor, x: Tensor, attrs: Attributes) -> tuple[Tensor, bool]:
    """Each block's E8M0 code, and whether code 0 flushes the block."""
    largest, limit = float(magnitudes(attrs["dst_type"])[-1]), attrs["dst_type_max"]
    if attrs["scale_alg"] == 0:
        return (fields(top)[0] - math.floor(math.log2(largest))).clamp(min=0), True
    if attrs["scale_alg"] == 2 and limit in (0, 6, 7):
        exponent, fraction = fields(narrowed_maximum(top, x, attrs["axis"] % x.dim()))
        code = (exponent + (fraction > (0x600000 if limit == 7 else 0x400000)) - 2).clamp(min=0)
        return code.masked_fill(exponent == 255, 255), True
    target = largest if attrs["scale_alg"] == 1 else torch.tensor(limit).item()
    exponent, fraction = fields(top.clamp(min=attrs["max_low_bound"]) * torch.tensor(1 / target))
    subnormal_up = (fraction > 0x400000) & (attrs["scale_alg"] == 1)
    return exponent + torch.where(exponent == 0, subnormal_up, (exponent < 254) & (fraction > 0)), False


def element_codes(scaled: Tensor, attrs: Attributes) -> Tensor:
    table = magnitudes(attrs["dst_type"])
    size, negative = scaled.abs().clamp(max=table[-1]), scaled.signbit()
    below = torch.bucketize(size, table, right=True) - 1
    middle = (table[below] + table[(below + 1).clamp(max=len(table) - 1)]) / 2
    if attrs["round_mode"] == "floor":
        up = negative
    else:
        up = (size > middle) | ((size == middle) & ((below % 2 == 1) | (attrs["round_mode"] == "round")))
    return below + (up & (size > table[below])) + negative * (8 if len(table) == 8 else 128)


def dynamic_mx_quant(inputs: Tensors, attrs: Attributes) -> Tensors:
    x = inputs["x"]
    axis = attrs["axis"] % x.dim()
    length = x.shape[axis]
    size = max(min(attrs["blocksize"], length), 1)
    pairs = -(-length // (2 * size))
    lines = torch.nn.functional.pad(x.float().movedim(axis, -1), (0, 2 * pairs * size - length))
    blocks = lines.contiguous().unflatten(-1, (2 * pairs, size))
    top = blocks.abs().amax(-1, keepdim=True)
    code, flushes = scale_codes(top, x, attrs)
    code = code.masked_fill(top == 0, 0).masked_fill(~top.isfinite(), 255)

    scaled = blocks / decode_e8m0(code)
    if x.dtype == torch.bfloat16:
        scaled = scaled.bfloat16().float()
    scaled = torch.where((code == 0) & flushes, blocks * 0, scaled).masked_fill(code == 255, 0)
    y = element_codes(scaled, attrs).flatten(-2)[..., :length].movedim(-1, axis)
    scales = code.squeeze(-1).unflatten(-1, (pairs, 2)).movedim(-2, axis)
    return {"y": y.to(torch.uint8), "mxscale": scales.to(torch.uint8)}


def to_hf32(values: Tensor) -> Tensor:
    rounded = ((values.view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)
    return torch.where(values.isnan(), values, rounded)


def mhc_pre(inputs: Tensors, attrs: Attributes) -> Tensors:
    x, phi, alpha = inputs["x"], inputs["phi"], inputs["alpha"]
    n, on_950 = x.shape[-2], attrs["soc"] != "ascend910b"
    v = x.float().flatten(-2)
    inv_rms = (v.square().mean(-1) + attrs["norm_eps"]).rsqrt()
    if "gamma" in inputs:
        v = v * inputs["gamma"].flatten()
    if attrs["op_impl_mode"] == 1 and on_950:
        v, phi = to_hf32(v), to_hf32(phi)
    h_mix = v @ phi.T
    z = h_mix * inv_rms[..., None] * alpha[(torch.arange(len(phi)) // n).clamp(max=2)] + inputs["bias"]
    h_pre = z[..., :n].sigmoid() + attrs["hc_eps"]
    h_post, h_res = 2 * z[..., n : 2 * n].sigmoid(), z[..., 2 * n :]
    if len(alpha) == 2:
        h_post, h_res = h_post + (attrs["hc_eps"] if on_950 else 0), z.new_empty(0)
    elif h_res.shape[-1] == n * n:
        h_res = h_res.unflatten(-1, (n, n))
    outputs = {"hin": (h_pre[..., None] * x).sum(-2).to(x.dtype), "h_post": h_post, "h_res": h_res}
    return (
        outputs | {"inv_rms": inv_rms, "h_mix": h_mix, "h_pre": h_pre} if attrs["out_flag"] == 1 else outputs
    )


OPERATORS: dict[str, Callable[[Tensors, Attributes], Tensors]] = {
    "NsaCompress": nsa_compress,
    "AttentionWorkerCombine": attention_worker_combine,
    "DynamicMxQuant": dynamic_mx_quant,
    "AttentionUpdate": attention_update,
    "MhcPre": mhc_pre,
}
