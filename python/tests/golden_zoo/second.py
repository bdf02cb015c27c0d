"""Ten more operators, kept apart to show how the estimated bounds fare on new ones."""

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
    serial_sum,
    split_product,
    through,
    total,
    truncating,
    whole_tiles,
    without_tail,
)

f32 = in_float32


def batch_norm(x, w, add=total, eps=1e-5):
    centred = x.T - add(x.T) / len(x)
    return (centred * torch.rsqrt(add(centred * centred) / len(x) + eps)).T * w


def rms_norm_grad(dy, x, w, add=total, power=3):
    rstd = torch.rsqrt(add(x * x) / x.shape[-1] + 1e-6)
    dx = dy * w * rstd - x * rstd**power * add(dy * w * x) / x.shape[-1]
    return dx, add((dy * x * rstd).T)[:, 0]


def golden_rms_norm_grad(dy, x, w):
    x, w = x.requires_grad_(), w.requires_grad_()
    return torch.autograd.grad(F.rms_norm(x, w.shape, w, 1e-6), (x, w), dy)


def route(x, k, store=lambda t: t):
    weights, experts = store(x.softmax(-1)).topk(k)
    return weights / total(weights), experts


def route_by_logits(x, k):
    logits, experts = x.sort(descending=True, stable=True)
    return logits[:, :k].softmax(-1), experts[:, :k]


def last_argmax(x):
    return x.shape[-1] - 1 - x.flip(-1).argmax(-1)


def fake_quant(x, scale, rounding=torch.round, low=-128):
    return rounding(x / scale).clamp(low, 127) * scale


def segment_sum(x, ends, shift=0):
    segment = torch.searchsorted(ends[1:].contiguous(), torch.arange(len(x)) + shift, right=True)
    return torch.zeros(len(ends), x.shape[1], dtype=x.dtype).index_add(0, segment, x)[:-1]


def golden_segment_sum(x, ends):
    return torch.stack([part.sum(0) for part in x.split(ends.diff().tolist())])


def masked_mean(x, mask, add=total, count=None):
    return add(x * mask) / (count or total(mask).clamp(min=1))


def scaled_product(a, b, scale, product=lambda a, b: a.double() @ b.double()):
    return (product(a, b).float() * scale.float()).to(scale.dtype)


def put_rows(x, index, rows):
    return x.index_copy(0, index, rows)


def softplus(x):
    return x.clamp(min=0) + torch.log(1 + torch.exp(-x.abs()))


ZOO = {
    "batch_norm": Entry(
        lambda x, w: F.batch_norm(x, None, None, w, training=True),
        (normal(24, 10), normal(10)),
        [batch_norm, lambda x, w: batch_norm(x, w, serial_sum)],
        {
            "wrong epsilon": lambda x, w: batch_norm(x, w, eps=1e-3),
            "16-bit sum": lambda x, w: batch_norm(x, w, narrow_sum),
            "reads 128 rows at most": lambda x, w: batch_norm(x, w, lambda t: total(t[:, :128])),
        },
    ),
    "rms_norm_grad": Entry(
        golden_rms_norm_grad,
        (normal(6, 48, dtype=BF16), normal(6, 48, dtype=BF16), normal(48, dtype=BF16)),
        [f32(rms_norm_grad), f32(lambda dy, x, w: rms_norm_grad(dy, x, w, serial_sum))],
        {
            "wrong power": f32(lambda dy, x, w: rms_norm_grad(dy, x, w, power=2)),
            "16-bit sum": f32(lambda dy, x, w: rms_norm_grad(dy, x, w, narrow_sum)),
            "truncates": truncating(rms_norm_grad),
        },
    ),
    "moe_routing": Entry(
        route,
        (normal(10, 16),),
        [route, route_by_logits],
        {
            "16-bit probabilities": lambda x, k: route(x, k, through),
            "not normalised": lambda x, k: tuple(x.softmax(-1).topk(k)),
            "reads 64 experts at most": lambda x, k: route(x[:, :64], k),
        },
        {"k": 2},
    ),
    "argmax": Entry(
        lambda x: x.argmax(-1),
        (normal(5, 70, dtype=F16),),
        [lambda x: x.argmax(-1), last_argmax],
        {
            "compares in bfloat16": lambda x: through(x).argmax(-1),
            "maximum starts at 0": lambda x: x.clamp(min=0).argmax(-1),
            "loses the tail": lambda x: whole_tiles(x, 64).argmax(-1),
        },
    ),
    "fake_quant": Entry(
        fake_quant,
        (normal(8, 24, dtype=F16), (normal(24).abs() / 40 + 0.01).half()),
        [f32(fake_quant), f32(lambda x, scale: (x * (1 / scale) + 0.5).floor().clamp(-128, 127) * scale)],
        {
            "floors": f32(lambda x, scale: fake_quant(x, scale, torch.floor)),
            "stops at -127": f32(lambda x, scale: fake_quant(x, scale, low=-127)),
            "16-bit quotient": f32(lambda x, scale: fake_quant(x, scale, lambda t: through(t, F16).round())),
        },
    ),
    "segment_sum": Entry(
        golden_segment_sum,
        (normal(30, 8), torch.tensor([0, 4, 4, 13, 21, 30])),
        [segment_sum, lambda x, ends: golden_segment_sum(x.flip(0), (len(x) - ends).flip(0)).flip(0)],
        {
            "off by one": lambda x, ends: segment_sum(x, ends, 1),
            "an empty segment reads a row": lambda x, ends: (
                segment_sum(x, ends) + (ends.diff() == 0)[:, None] * x[0]
            ),
            "loses the last columns": lambda x, ends: without_tail(segment_sum(x, ends), 8),
        },
    ),
    "masked_mean": Entry(
        masked_mean,
        (normal(6, 40, dtype=BF16), normal(6, 40) > 0),
        [f32(masked_mean), f32(lambda x, mask: masked_mean(x, mask, serial_sum))],
        {
            "counts everything": f32(lambda x, mask: masked_mean(x, mask, count=x.shape[-1])),
            "divides by 0": f32(lambda x, mask: total(x * mask) / total(mask)),
            "16-bit count": f32(lambda x, mask: total(x * mask) / through(total(mask).clamp(min=1))),
        },
    ),
    "int8_matmul": Entry(
        scaled_product,
        (
            (indices(256, 6, 32) - 128).to(torch.int8),
            (indices(256, 32, 12) - 128).to(torch.int8),
            (normal(12).abs() / 100 + 1e-3).bfloat16(),
        ),
        [
            lambda a, b, scale: scaled_product(a, b, scale, lambda a, b: a.int() @ b.int()),
            lambda a, b, scale: split_product(a.float(), b.float() * scale.float()).to(BF16),
        ],
        {
            "16-bit sum": lambda a, b, scale: scaled_product(a, b, scale, lambda a, b: a.short() @ b.short()),
            "rounds twice": lambda a, b, scale: scaled_product(
                a, b, scale, lambda a, b: through(a.float() @ b.float())
            ),
            "loses the tail": lambda a, b, scale: scaled_product(without_tail(a, 32), b, scale),
        },
    ),
    "scatter": Entry(
        put_rows,
        (normal(40, 16, dtype=BF16), torch.tensor([7, 31, 2, 18, 39]), normal(5, 16, dtype=BF16)),
        [put_rows, lambda x, index, rows: x.index_put((index.flip(0),), rows.flip(0))],
        {
            "adds": lambda x, index, rows: x.index_add(0, index, rows),
            "writes 32 rows at most": lambda x, index, rows: put_rows(x, index[:32], rows[:32]),
            "through float16": lambda x, index, rows: put_rows(x, index, rows.half().bfloat16()),
        },
    ),
    "softplus": Entry(
        lambda x: F.softplus(x),
        (normal(200),),
        [softplus, lambda x: torch.logaddexp(x, torch.zeros_like(x))],
        {
            "exp overflows": lambda x: torch.log1p(x.exp()),
            "linear from 5 on": lambda x: F.softplus(x, threshold=5),
            "loses the tail": lambda x: without_tail(softplus(x), 128),
        },
    ),
}
