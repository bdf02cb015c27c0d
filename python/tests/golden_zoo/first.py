"""Twenty operators, on which the estimated bounds were developed."""

import math

import torch
import torch.nn.functional as F
from golden_zoo.kit import (
    BF16,
    F16,
    Entry,
    in_float32,
    indices,
    narrow_sum,
    normal,
    running_sums,
    serial_sum,
    split_product,
    through,
    total,
    truncating,
    whole_tiles,
    without_tail,
)

f32 = in_float32


def rms_norm(x, w, eps, add=total):
    return x * torch.rsqrt(add(x * x) / x.shape[-1] + eps) * w


def layer_norm(x, w, b, eps, add=total, lost=0):
    centred = x - add(x) / x.shape[-1]
    return centred / torch.sqrt(add(centred * centred) / max(x.shape[-1] - lost, 1) + eps) * w + b


def one_pass_layer_norm(x, w, b, eps):
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt(((x * x).mean(-1, keepdim=True) - mean * mean).clamp(min=0) + eps) * w + b


def group_norm(x, w, groups, eps=1e-5, add=total):
    rows = layer_norm(x.reshape(x.shape[0], groups, -1), 1, 0, eps, add)
    return rows.reshape(x.shape) * w[:, None]


def softmax(x, dim, add=total, shift=True):
    x = x.transpose(dim, -1)
    e = torch.exp2((x - x.amax(-1, keepdim=True) * shift) * math.log2(math.e))
    return (e * (1 / add(e))).transpose(dim, -1)


def log_softmax(x, add=total, floor=-math.inf):
    shifted = x - x.amax(-1, keepdim=True).clamp(min=floor)
    return shifted - add(shifted.exp()).log()


def convolve(x, w, stride, mode="constant"):
    x = F.pad(x, (1, 1, 1, 1), mode)
    rows, columns = ((x.shape[i] - w.shape[i]) // stride + 1 for i in (2, 3))
    patches = F.unfold(x, w.shape[2:], stride=stride)
    return split_product(w.flatten(1), patches).unflatten(-1, (rows, columns))


def windows(x, padding):
    return F.pad(x, (1, 1, 1, 1), value=padding).unfold(2, 3, 2).unfold(3, 3, 2).flatten(-2)


def rope(x, cos, sin, sign=1, store=lambda t: t):
    a, b = x.chunk(2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat([store(a * cos) - sign * b * sin, b * cos + sign * a * sin], -1).to(x.dtype)


def complex_rope(x, cos, sin):
    turned = torch.complex(*x.chunk(2, -1)) * torch.complex(cos, sin)[:, None]
    return torch.cat([turned.real, turned.imag], -1)


def blocked_scan(x, tile=64, carry=lambda t: t):
    parts, before = [], 0
    for part in x.split(max(tile, x.shape[-1] // 8), -1):
        parts.append(part.cumsum(-1) + before)
        before = carry(parts[-1][..., -1:])
    return torch.cat(parts, -1)


def scatter_add(x, index, source):
    return x.index_add(0, index, source)


def top(x, k, key=lambda t: t):
    """Of equal values it takes the last."""
    order = x.shape[-1] - 1 - key(x).flip(-1).sort(descending=True, stable=True).indices[..., :k]
    return x.gather(-1, order), order


def top_by_search(x, k):
    values = x.topk(k).values
    return values, (x[..., None, :] == values[..., None]).int().argmax(-1)


def quantise(x, limit=127, rounding=torch.round, largest=lambda t: t.abs().amax(-1, keepdim=True)):
    scale = largest(x.float()).clamp(min=1e-12) / limit
    return rounding(x.float() / scale).clamp(-128, 127).to(torch.int8), scale


def quantise_by_reciprocal(x):
    largest = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-12)
    return (x.float() * (127 / largest) + 0.5).floor().to(torch.int8), largest * (1 / 127)


def attention(q, k, v, store=lambda t: t, diagonal=0, scale=None):
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5)
    scores = scores.masked_fill(~torch.ones_like(scores, dtype=torch.bool).tril(diagonal), -math.inf)
    e = (scores - scores.amax(-1, keepdim=True)).exp()
    return split_product(store(e), v) / total(e)


def cross_entropy(x, target, **how):
    picked = log_softmax(x, **how).gather(-1, target.clamp(min=0)[:, None])[:, 0]
    return -picked * (target != -100)


def swiglu(x, gate=F.silu):
    a, b = x.chunk(2, -1)
    return gate(a) * b


def golden_rms_norm(x, w, eps):
    return (x.float() * torch.rsqrt(x.float().pow(2).mean(-1, keepdim=True) + eps) * w.float()).to(x.dtype)


def tail_sum(x):
    return total(whole_tiles(x, 32))


ZOO = {
    "rms_norm": Entry(
        golden_rms_norm,
        (normal(4, 64, dtype=BF16), normal(64, dtype=BF16)),
        [
            f32(lambda x, w, eps: F.rms_norm(x, w.shape, w, eps)),
            f32(lambda x, w, eps: rms_norm(x, w, eps, serial_sum)),
        ],
        {
            "wrong epsilon": f32(lambda x, w, eps: rms_norm(x, w, 1e-5)),
            "16-bit sum": f32(lambda x, w, eps: rms_norm(x, w, eps, narrow_sum)),
            "truncates": truncating(rms_norm),
        },
        {"eps": 1e-6},
    ),
    "layer_norm": Entry(
        lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps),
        (normal(2, 5, 48), normal(48), normal(48)),
        [
            lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps),
            lambda x, w, b, eps: layer_norm(x, w, b, eps, serial_sum),
        ],
        {
            "unbiased variance": lambda x, w, b, eps: layer_norm(x, w, b, eps, lost=1),
            "variance by cancellation": one_pass_layer_norm,
            "loses the tail": lambda x, w, b, eps: layer_norm(x, w, b, eps, tail_sum),
        },
        {"eps": 1e-5},
    ),
    "group_norm": Entry(
        lambda x, w, groups: F.group_norm(x, groups, w),
        (normal(3, 8, 20, dtype=F16), normal(8, dtype=F16)),
        [f32(group_norm), f32(lambda x, w, groups: group_norm(x, w, groups, add=serial_sum))],
        {
            "wrong epsilon": f32(lambda x, w, groups: group_norm(x, w, groups, 1e-6)),
            "16-bit sum": f32(
                lambda x, w, groups: group_norm(x, w, groups, add=lambda t: narrow_sum(t, F16))
            ),
            "reads 4096 at most": f32(
                lambda x, w, groups: group_norm(x, w, groups, add=lambda t: total(t[..., :4096]))
            ),
        },
        {"groups": 4},
    ),
    "softmax": Entry(
        lambda x, dim: x.softmax(dim),
        (normal(6, 40, dtype=F16),),
        [f32(lambda x, dim: x.softmax(dim)), f32(lambda x, dim: softmax(x, dim, serial_sum))],
        {
            "no maximum": f32(lambda x, dim: softmax(x, dim, shift=False)),
            "loses the tail": f32(lambda x, dim: softmax(x, dim, tail_sum)),
            "ignores dim": f32(lambda x, dim: softmax(x, -1)),
        },
        {"dim": -1},
        {"dim": [0]},
    ),
    "log_softmax": Entry(
        lambda x: x.log_softmax(-1),
        (normal(6, 40),),
        [lambda x: x - x.logsumexp(-1, keepdim=True), lambda x: log_softmax(x, serial_sum)],
        {
            "log of softmax": lambda x: x.softmax(-1).log(),
            "maximum starts at 0": lambda x: log_softmax(x, floor=0),
            "16-bit sum": lambda x: log_softmax(x, lambda t: narrow_sum(t, F16)),
        },
    ),
    "matmul": Entry(
        lambda a, b: a @ b,
        (normal(8, 32, dtype=BF16), normal(32, 24, dtype=BF16)),
        [f32(torch.matmul), f32(split_product)],
        {
            "16-bit partial sums": f32(
                lambda a, b: sum(through(p @ q) for p, q in zip(a.split(128, -1), b.split(128), strict=True))
            ),
            "loses the tail": f32(lambda a, b: without_tail(a, 16) @ b),
            "truncates": truncating(torch.matmul),
        },
    ),
    "linear": Entry(
        lambda x, w, b: F.linear(x, w, b),
        (normal(2, 7, 32), normal(24, 32) / 50, normal(24)),
        [F.linear, lambda x, w, b: split_product(x, w.T) + b],
        {
            "10-bit factors": lambda x, w, b: F.linear(through(x, F16), w, b),
            "bias for each split": lambda x, w, b: F.linear(x, w, b * math.ceil(x.shape[-1] / 1024)),
            "no bias in the last tile": lambda x, w, b: F.linear(x, w, without_tail(b, 16)),
        },
    ),
    "conv2d": Entry(
        lambda x, w, stride: F.conv2d(x, w, None, stride, 1),
        (normal(2, 4, 9, 10, dtype=F16), normal(6, 4, 3, 3, dtype=F16)),
        [f32(lambda x, w, stride: F.conv2d(x, w, None, stride, 1)), f32(convolve)],
        {
            "repeats the border": f32(lambda x, w, stride: convolve(x, w, stride, "replicate")),
            "flips the window": f32(lambda x, w, stride: convolve(x, w.flip(-1), stride)),
            "loses the last channels": f32(
                lambda x, w, stride: convolve(without_tail(x.transpose(1, 3), 8).transpose(1, 3), w, stride)
            ),
        },
        {"stride": 1},
        {"stride": [2]},
    ),
    "max_pool": Entry(
        lambda x: F.max_pool2d(x, 3, 2, 1),
        (normal(2, 3, 9, 12),),
        [lambda x: F.max_pool2d(x, 3, 2, 1), lambda x: windows(x, -math.inf).amax(-1)],
        {
            "pads with 0": lambda x: windows(x, 0).amax(-1),
            "pads with -1000": lambda x: windows(x, -1e3).amax(-1),
            "compares in float16": lambda x: windows(through(x, F16), -math.inf).amax(-1),
        },
    ),
    "avg_pool": Entry(
        lambda x: F.avg_pool2d(x, 3, 2, 1),
        (normal(2, 3, 9, 12, dtype=BF16),),
        [f32(lambda x: F.avg_pool2d(x, 3, 2, 1)), f32(lambda x: serial_sum(windows(x, 0) * (1 / 9))[..., 0])],
        {
            "does not count padding": f32(lambda x: F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)),
            "16-bit reciprocal": f32(lambda x: windows(x, 0).sum(-1) * through(torch.tensor(1 / 9))),
            "16-bit sum": f32(lambda x: narrow_sum(windows(x, 0), tile=3)[..., 0] / 9),
        },
    ),
    "rope": Entry(
        rope,
        (normal(5, 3, 32, dtype=BF16), normal(5, 16).cos(), normal(5, 16).sin()),
        [f32(rope), f32(complex_rope)],
        {
            "turns backwards": f32(lambda x, cos, sin: rope(x, cos, sin, -1)),
            "16-bit product": f32(lambda x, cos, sin: rope(x, cos, sin, store=through)),
            "positions wrap at 256": f32(lambda x, cos, sin: rope(x, cos[torch.arange(len(cos)) % 256], sin)),
        },
    ),
    "cumsum": Entry(
        lambda x: x.cumsum(-1),
        (normal(4, 100),),
        [running_sums, blocked_scan],
        {
            "16-bit carry": lambda x: blocked_scan(x, carry=lambda t: through(t, F16)),
            "no carry past 2048": lambda x: torch.cat([part.cumsum(-1) for part in x.split(2048, -1)], -1),
            "exclusive": lambda x: x.cumsum(-1) - x,
        },
    ),
    "gather": Entry(
        lambda x, index: x[index],
        (normal(50, 16), indices(50, 3, 7)),
        [
            lambda x, index: F.embedding(index, x),
            lambda x, index: x.index_select(0, index.flatten()).unflatten(0, index.shape),
        ],
        {
            "8-bit index": lambda x, index: x[index % 256],
            "never the last row": lambda x, index: x[index.clamp(max=max(len(x) - 2, 0))],
            "loses the last bit": lambda x, index: (x[index].view(torch.int32) & ~1).view(torch.float32),
        },
    ),
    "scatter_add": Entry(
        scatter_add,
        (normal(40, 16, dtype=F16), indices(40, 6), normal(6, 16, dtype=F16)),
        [
            f32(scatter_add),
            f32(lambda x, index, source: x + torch.zeros_like(x).index_add(0, index.flip(0), source.flip(0))),
        ],
        {
            "loses repeats": f32(lambda x, index, source: x.index_put((index,), x[index] + source)),
            "rounds twice": f32(
                lambda x, index, source: x + through(torch.zeros_like(x).index_add(0, index, source), F16)
            ),
            "loses the tail": f32(
                lambda x, index, source: scatter_add(x, index, without_tail(source.T, 32).T)
            ),
        },
    ),
    "top_k": Entry(
        lambda x, k: x.topk(k),
        (normal(6, 32, dtype=BF16),),
        [lambda x, k: tuple(x.topk(k)), top],
        {
            "by magnitude": lambda x, k: top(x, k, torch.abs),
            "repeats an index at a tie": top_by_search,
            "loses the tail": lambda x, k: top(whole_tiles(x, 32), k),
        },
        {"k": 4},
        {"k": [1, 8]},
    ),
    "int8_quant": Entry(
        quantise,
        (normal(6, 64, dtype=BF16),),
        [quantise, quantise_by_reciprocal],
        {
            "truncates": lambda x: quantise(x, rounding=torch.trunc),
            "16-bit quotient": lambda x: quantise(x, rounding=lambda t: through(t, F16).round()),
            "ignores negatives": lambda x: quantise(x, largest=lambda t: t.amax(-1, keepdim=True)),
        },
    ),
    "gelu": Entry(
        lambda x: F.gelu(x),
        (normal(8, 33),),
        [F.gelu, lambda x: x / 2 * (1 + torch.erf(x * 0.5**0.5))],
        {
            "the tanh form": lambda x: F.gelu(x, approximate="tanh"),
            "loses the tail": lambda x: without_tail(F.gelu(x), 64),
            "16-bit erf": lambda x: x / 2 * (1 + through(torch.erf(x * 0.5**0.5), F16)),
        },
    ),
    "swiglu": Entry(
        swiglu,
        (normal(8, 64, dtype=BF16),),
        [f32(swiglu), f32(lambda x: swiglu(x, lambda a: a / (1 + (-a).exp())))],
        {
            "16-bit gate": f32(lambda x: swiglu(x, lambda a: through(F.silu(a)))),
            "exp overflows": f32(lambda x: swiglu(x, lambda a: a * (a.exp() / (1 + a.exp())))),
            "swaps the halves": f32(lambda x: swiglu(x.roll(x.shape[-1] // 2, -1))),
        },
    ),
    "attention": Entry(
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
        tuple(normal(2, 12, 16, dtype=F16) for _ in range(3)),
        [f32(attention), f32(lambda q, k, v: attention(q, k, v, lambda t: through(t, F16)))],
        {
            "sees one token ahead": f32(lambda q, k, v: attention(q, k, v, diagonal=1)),
            "fixed scale": f32(lambda q, k, v: attention(q, k, v, scale=0.25)),
            "8-bit weights": f32(
                lambda q, k, v: attention(q, k, v, lambda t: through(t, torch.float8_e4m3fn))
            ),
        },
        intermediates="float16",
    ),
    "cross_entropy": Entry(
        lambda x, target: F.cross_entropy(x, target, reduction="none"),
        (normal(6, 50), torch.tensor([3, 41, -100, 0, 17, 3])),
        [
            lambda x, target: F.cross_entropy(x, target, reduction="none"),
            lambda x, target: cross_entropy(x, target, add=serial_sum),
        ],
        {
            "ignores nothing": lambda x, target: cross_entropy(x, target.clamp(min=0)),
            "loses the tail": lambda x, target: cross_entropy(x, target, add=tail_sum),
            "16-bit logits": lambda x, target: cross_entropy(through(x, F16), target),
        },
    ),
}
