import torch

import npuref


def golden(x, gamma, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * gamma


def my_kernel(x, gamma, eps):  # Call your own here.
    return torch.nn.functional.rms_norm(x.float(), gamma.shape, gamma.float(), eps).to(x.dtype)


def test_rms_norm():
    op = npuref.define(golden, torch.randn(4, 64).bfloat16(), torch.randn(64).bfloat16(), eps=1e-6)
    npuref.check_port(op, my_kernel)
