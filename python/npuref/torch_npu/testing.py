"""What operator tests take from torch_npu.testing.testcase and torch_npu.testing.common_utils."""

import functools
import sys
import unittest
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from npuref._arrays import as_torch
from npuref.torch_npu import _device

testcase = common_utils = sys.modules[__name__]

_CHIPS = {"Ascend950": "ascend950", "Ascend910B": "ascend910b", "Ascend910_93": "ascend910b"}


def _tensor(value: Any) -> torch.Tensor:
    return value.detach() if isinstance(value, torch.Tensor) else as_torch(np.array(value))


class TestCase(unittest.TestCase):
    def assertEqual(self, first: Any, second: Any, msg: Any = None, *, prec: float = 1e-5) -> None:
        if isinstance(first, torch.Tensor | np.ndarray) or isinstance(second, torch.Tensor | np.ndarray):
            pair = _tensor(first), _tensor(second)
            torch.testing.assert_close(*pair, rtol=0, atol=prec, equal_nan=True, check_dtype=False, msg=msg)
        else:
            super().assertEqual(first, second, msg)

    def assertRtolEqual(self, x: Any, y: Any, prec: float = 1e-4, prec16: float = 1e-3) -> None:
        """As torch_npu's: the tolerance is absolute or relative, and is also the share that may miss it."""
        if isinstance(x, list | tuple) and isinstance(y, list | tuple):
            for pair in zip(x, y, strict=True):
                self.assertRtolEqual(*pair, prec, prec16)
            return
        x, y = _tensor(x), _tensor(y)
        self.assertEqual((x.dtype, x.shape), (y.dtype, y.shape))
        if x.dtype == torch.bfloat16:
            return self.assertTrue(torch.allclose(x, y, rtol=prec16, atol=prec16), "the values differ")
        self.assertTrue(torch.equal(x.isnan(), y.isnan()), "the NaNs lie in different places")
        tolerance = prec16 if x.dtype == torch.float16 else prec
        error = (x.double() - y.double()).abs().masked_fill(x.isnan() | (x == y), 0)
        relative = error / torch.maximum(x.double().abs(), y.double().abs())
        misses = min(int((error > tolerance).sum()), int(((error > 0) & ~(relative <= tolerance)).sum()))
        self.assertLessEqual(misses, tolerance * x.numel(), f"of {x.numel()} elements, too many differ")


def SupportedDevices(names: list[str]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Runs a test as the first of these chips that npuref knows, unless another chip has been chosen."""

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def on_chip(*arguments: Any, **keywords: Any) -> Any:
            chosen = _device.get_soc()
            chips = [_CHIPS[name] for name in names if name in _CHIPS and chosen in ("any", _CHIPS[name])]
            if not chips:
                raise unittest.SkipTest(f"it runs only on {', '.join(names)}")
            _device.set_soc(chips[0])
            try:
                return test(*arguments, **keywords)
            finally:
                _device.set_soc(chosen)

        return on_chip

    return decorate


def create_common_tensor(item: list[Any], low: float, high: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Uniform values of `item`'s dtype, format and shape, on the CPU and on the NPU."""
    dtype, _, shape = item
    values = torch.from_numpy(np.random.uniform(low, high, shape).astype(dtype))
    return values, values.npu()


def run_tests() -> None:
    unittest.main()
