"""Trains a tiny hyper-connection block. It is written for an NPU, and runs on the CPU as:

python -m npuref.torch_npu examples/python/train_mhc.py
"""

from typing import Any

import torch
import torch_npu

TOKENS, STREAMS, WIDTH = 64, 4, 32
MIXES = 2 * STREAMS + STREAMS**2


def new_weights() -> dict[str, Any]:
    return {
        "phi": torch.randn(MIXES, STREAMS * WIDTH, device="npu") / (STREAMS * WIDTH) ** 0.5,
        "alpha": torch.ones(3, device="npu"),
        "bias": torch.randn(MIXES, device="npu"),
        "layer": torch.randn(WIDTH, WIDTH, device="npu") / WIDTH**0.5,
    }


def block(x: Any, phi: Any, alpha: Any, bias: Any, layer: Any) -> Any:
    merged, h_post, h_res, *_ = torch_npu.npu_mhc_pre(x, phi, alpha, bias, out_flag=1)
    h_res, *_ = torch_npu.npu_mhc_sinkhorn(h_res, out_flag=1)
    h_out = (merged.float() @ layer).tanh().to(x.dtype)
    return torch_npu.npu_mhc_post(x, h_res, h_out, h_post).float()


def main() -> None:
    torch.manual_seed(0)
    x = torch.randn(TOKENS, STREAMS, WIDTH).bfloat16().npu()
    target = block(x, **new_weights())
    weights = {name: weight.requires_grad_() for name, weight in new_weights().items()}
    optimiser = torch.optim.Adam(weights.values(), lr=0.02)
    for step in range(61):
        optimiser.zero_grad()
        loss = (block(x, **weights) - target).square().mean()
        loss.backward()
        optimiser.step()
        if step % 10 == 0:
            torch.npu.synchronize()
            print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main()
