"""Gives a port the memory that the C++ check prepared, as arrays with the same strides and guard zones."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npuref._arrays import numpy_dtype, torch_dtype
from npuref._core import Packed, View


class Placement:
    """The arrays of one call. Where they cannot lie in the views' own memory, `write_back` updates that."""

    def __init__(self, use_torch: bool, device: Any) -> None:
        self.torch = importlib.import_module("torch") if use_torch else None
        self.device = device
        self.on_device: dict[int, Any] = {}
        self.pending: list[Callable[[], Any]] = []

    def input(self, view: View | list[View] | None) -> Any:
        """Flat bytes would lose an input's type and shape."""
        array = self.array(view)
        is_flat = isinstance(view, View) and view.dtype.startswith("float4") and "uint8" in str(array.dtype)
        return Packed(array, view.dtype, view.shape) if isinstance(view, View) and is_flat else array

    def array(self, view: View | list[View] | None) -> Any:
        if view is None or isinstance(view, list):
            return view if view is None else [self.array(member) for member in view]
        memory, dtype, shape, strides, offset = view.memory, view.dtype, view.shape, view.strides, view.offset
        if dtype == "float4_e2m1" and self.torch is None:
            memory = self.unpacked(memory)
        elif dtype == "float4_e2m1" and shape and shape[-1] % 2 == 0:
            shape, offset = (*shape[:-1], shape[-1] // 2), offset // 2
            strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        elif dtype.startswith("float4"):
            dtype, shape, strides, offset = "uint8", ((math.prod(shape) + 1) // 2,), (1,), offset // 2
        if self.torch is None:
            size = numpy_dtype(dtype).itemsize
            return np.ndarray(shape, numpy_dtype(dtype), memory, offset * size, [n * size for n in strides])
        if memory.size == 0:
            return self.torch.empty(shape, dtype=torch_dtype(dtype), device=self.device or "cpu")
        return (
            self.placed(self.torch.from_numpy(memory))
            .view(torch_dtype(dtype))
            .as_strided(shape, strides, offset)
        )

    def unpacked(self, memory: Any) -> Any:
        codes = np.stack([memory & 15, memory >> 4], axis=-1).reshape(-1)
        self.pending.append(lambda: np.copyto(memory, codes[::2] & 15 | codes[1::2] << 4))
        return codes

    def placed(self, host: Any) -> Any:
        """Views that share memory on the host share it on the device."""
        if self.device is None:
            return host
        if host.data_ptr() not in self.on_device:
            copy = self.on_device[host.data_ptr()] = host.to(self.device, copy=True)
            self.pending.append(functools.partial(host.copy_, copy))
        return self.on_device[host.data_ptr()]

    def write_back(self) -> None:
        for step in self.pending:
            step()
