"""The rare conversions between frameworks and the C++ core, which calls these functions."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from npuref._core import Error

_NUMPY_NAMES = {"float8_e8m0": "float8_e8m0fnu", "float4_e2m1": "float4_e2m1fn"}
_TORCH_NAMES = {"float8_e8m0": "float8_e8m0fnu", "float4_e2m1": "float4_e2m1fn_x2"}


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def dtype_name(dtype: Any) -> str:
    """A name for a NumPy or torch dtype that the core knows, if it knows the dtype."""
    if isinstance(dtype, type):
        return np.dtype(dtype).name
    return str(dtype).removeprefix("torch.").removesuffix("_x2")


def numpy_dtype(name: str) -> np.dtype[Any]:
    import ml_dtypes  # Slow to load, and torch users do not need it.

    name = _NUMPY_NAMES.get(name, name)
    return np.dtype(getattr(ml_dtypes, name, name))


def torch_dtype(name: str) -> Any:
    """Older versions of torch lack the narrowest floats, and get their bytes."""
    torch = sys.modules["torch"]
    return getattr(torch, _TORCH_NAMES.get(name, name), torch.uint8)


def maker(for_torch: bool, name: str) -> tuple[Callable[[tuple[int, ...]], Any], Any]:
    """A function from a shape to an empty array, and that array's element type."""
    if not for_torch:
        return functools.partial(np.empty, dtype=numpy_dtype(name)), numpy_dtype(name).type
    torch, dtype = sys.modules["torch"], torch_dtype(name)
    empty, cpu = torch.empty, torch.device("cpu")
    # torch reads loose dims much faster than a tuple of them.
    return lambda shape: empty(*(shape or [()]), dtype=dtype, device=cpu), dtype


def over_bytes(memory: Any, make: Callable[[tuple[int, ...]], Any], shape: tuple[int, ...]) -> Any:
    """What `make(shape)` would give, but kept in a NumPy array of bytes."""
    empty = make((0,))
    if is_tensor(empty):
        return empty.set_(sys.modules["torch"].from_numpy(memory).untyped_storage(), 0, shape)
    return memory.view(empty.dtype).reshape(shape)


def as_torch(array: Any) -> Any:
    """Shares the memory of a NumPy array of any whole-byte dtype."""
    codes = importlib.import_module("torch").from_numpy(array.view(f"i{array.itemsize}"))
    return codes.view(torch_dtype(array.dtype.name))


def to_host(value: Any, allowed: list[str]) -> Any:
    if is_tensor(value):
        return value.detach().cpu().resolve_neg()
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"it must be an array, or a list of numbers: {error}") from error
    if array.dtype.kind in "OSU":
        raise Error(f"it is a {type(value).__name__}; it must be an array, or a list of numbers")
    is_bare = not hasattr(value, "dtype") and array.dtype.name in ("float64", "int64", "bool")
    if is_bare and allowed:
        return _from_numbers(array, allowed)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _from_numbers(numbers: Any, allowed: list[str]) -> Any:
    """Numbers may be rounded to float32. Any other dtype must hold them exactly."""
    with np.errstate(all="ignore"):
        if "float32" in allowed and not np.any(np.isinf(numbers.astype(np.float32)) & np.isfinite(numbers)):
            return numbers.astype(np.float32)
        for name in allowed:
            converted = numbers.astype(numpy_dtype(name))
            if np.array_equal(converted.astype(numbers.dtype), numbers, equal_nan=True):
                return converted
    raise Error(
        f"its values must be {' or '.join(allowed)} exactly; to round them, pass an array of that dtype"
    )


def mark_written(tensor: Any) -> None:
    """Lets autograd notice that a tensor it saved has changed."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)
