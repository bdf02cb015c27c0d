"""The samples as tensors. A test module that imports this is skipped where torch is not installed."""

import pytest
from samples import each, sample

torch = pytest.importorskip("torch")
if torch.__version__ < "2.13":  # newer versions infer this from fullgraph
    pytest.importorskip("torch._dynamo").config.capture_dynamic_output_shape_ops = True


def to_torch(x):
    return torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, x.dtype.name))


def raw(x):
    return x.contiguous().view(torch.uint8).numpy().tobytes() if x.numel() else b""


def torch_sample(op, *size):
    inputs, attributes = sample(op, *size)
    return each(to_torch, inputs), attributes
