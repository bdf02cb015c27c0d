"""What the zoo's kernels are built from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch

import npuref


@dataclass
class Entry:
    golden: Callable
    inputs: tuple
    correct: list[Callable]
    faulty: dict[str, Callable]
    attributes: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)
    intermediates: str = "float32"

    def define(self):
        op = npuref.define(self.golden, *self.inputs, **self.attributes)
        op = op.with_values(**self.values) if self.values else op
        return op if self.intermediates == "float32" else op.with_intermediates(self.intermediates)


GENERATOR = torch.Generator().manual_seed(0)
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


def normal(*shape, dtype=F32):
    return torch.randn(shape, generator=GENERATOR).to(dtype)


def indices(high, *shape):
    return torch.randint(high, shape, generator=GENERATOR)


def in_float32(function, store=torch.Tensor.to):
    """The function, computed in float32 and rounded once to its first float input's dtype."""

    def kernel(*inputs, **attributes):
        dtype = next(x.dtype for x in inputs if x.is_floating_point())
        result = function(*(x.float() if x.is_floating_point() else x for x in inputs), **attributes)
        stored = [store(y, dtype) if y.is_floating_point() else y for y in as_tuple(result)]
        return tuple(stored) if isinstance(result, tuple) else stored[0]

    return kernel


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple) else (result,)


def truncating(function):
    return in_float32(function, lambda y, _: (y.contiguous().view(torch.int32) & ~0xFFFF).view(F32).to(BF16))


def total(x):
    return x.sum(-1, keepdim=True)


def running_sums(x):
    """Along the last axis, one term after another. torch's own cumsum keeps float64."""
    return torch.from_numpy(x.contiguous().numpy().cumsum(-1))


def serial_sum(x):
    return running_sums(x)[..., -1:]


def narrow_sum(x, dtype=BF16, tile=16):
    """Keeps its total in 16 bits from tile to tile."""
    total = torch.zeros_like(x[..., :1], dtype=dtype)
    for part in x.split(max(tile, x.shape[-1] // 16), -1):
        total = (total + part.sum(-1, keepdim=True)).to(dtype)
    return total.float()


def whole_tiles(x, tile):
    """Loses what follows the last whole tile, if there is a whole one."""
    return x[..., : max(x.shape[-1] // tile * tile, min(x.shape[-1], tile))]


def without_tail(y, tile):
    return torch.nn.functional.pad(whole_tiles(y, tile), (0, y.shape[-1] - whole_tiles(y, tile).shape[-1]))


def through(x, dtype=BF16):
    return x.to(dtype).float()


def split_product(a, b, tile=48):
    step = max(tile, a.shape[-1] // 8)
    return sum(p @ q for p, q in zip(a.split(step, -1), b.split(step, -2), strict=True))
