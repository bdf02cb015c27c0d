"""An NPU that is the CPU: its chip, its memory, `Tensor.npu()`, `device="npu"` and `torch.npu`."""

import os
import re
import sys
import threading
import types
import weakref
from typing import Any, NoReturn

import torch

from npuref import _core

# What torch.device("npu") gives. It equals the CPU, and is told from it by identity.
NPU = torch.device("cpu")

_soc = "any"
_registered: weakref.WeakSet[Any] = weakref.WeakSet()


def set_soc(soc: str) -> None:
    """Follows this chip and refuses what it would. Under "any", only what no chip can run is refused."""
    global _soc
    _soc = _core.soc_name(soc)


def get_soc() -> str:
    return _soc


def soc_argument() -> str:
    """For npuref's functions, to which "any" means no limits at all."""
    return "some" if _soc == "any" else _soc


def register_memory(tensor: torch.Tensor) -> torch.Tensor:
    """Lets an operator reach the tensor's storage by its address, for as long as that storage lives."""
    if _has_memory(tensor):
        _registered.add(tensor.untyped_storage())
    return tensor


def _has_memory(tensor: Any) -> bool:
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return is_plain and tensor.is_cpu and not torch._C._are_functorch_transforms_active()


def registered_storages() -> list[Any]:
    return list(_registered)


def is_npu(device: Any) -> bool:
    return device is NPU or (isinstance(device, str) and re.fullmatch(r"npu(:\d+)?", device) is not None)


def _to_npu(
    tensor: torch.Tensor, device: Any = None, non_blocking: bool = False, **options: Any
) -> torch.Tensor:
    """The first move copies, as a real one does: a script may change the result and keep the original."""
    if torch.compiler.is_compiling() or (_has_memory(tensor) and tensor.untyped_storage() in _registered):
        return tensor
    return register_memory(tensor.to("cpu", copy=True, **options))


class NpuIsCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Turns the device "npu" into the CPU, in every call of torch on this thread."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if not is_npu(keywords.get("device")) and not any(is_npu(argument) for argument in arguments):
            return function(*arguments, **keywords)
        if function is torch.device:
            return NPU
        keywords = {**keywords, "device": "cpu"} if "device" in keywords else keywords
        result = function(*("cpu" if is_npu(argument) else argument for argument in arguments), **keywords)
        if not isinstance(result, torch.Tensor) or torch.compiler.is_compiling():
            return result
        return _to_npu(result) if arguments and result is arguments[0] else register_memory(result)


def use_in_every_thread() -> None:
    """torch keeps a mode for each thread, so each new thread enters ours before its first call."""
    earlier = threading.getprofile()

    def enter(*_: Any) -> None:
        sys.setprofile(earlier)
        NpuIsCpu().__enter__()

    threading.setprofile(enter)
    NpuIsCpu().__enter__()


def lacking(module: str, name: str) -> NoReturn:
    raise AttributeError(f"npuref's stand-in for torch_npu has no {module}.{name}")


def _device_name(device: Any = None) -> str:
    return {"ascend910b": "Ascend910B"}.get(_soc, "Ascend950")


def npu_module() -> types.ModuleType:
    """`torch.npu`. All work is done when it is asked for, so there is nothing to wait for."""
    module = types.ModuleType("torch.npu")
    as_for_the_cpu = [
        "Event",
        "Stream",
        "current_stream",
        "device_count",
        "is_available",
        "set_device",
        "stream",
        "synchronize",
    ]
    vars(module).update(
        {name: getattr(torch.cpu, name) for name in as_for_the_cpu},
        current_device=lambda: 0,
        empty_cache=lambda: None,
        get_device_name=_device_name,
        is_initialized=lambda: True,
        manual_seed=torch.default_generator.manual_seed,
        manual_seed_all=torch.default_generator.manual_seed,
        set_compile_mode=lambda jit_compile=False: None,
        __getattr__=lambda name: lacking("torch.npu", name),
    )
    return module


def add_to_torch() -> None:
    torch.npu = npu_module()
    torch.Tensor.npu = _to_npu
    torch.Tensor.is_npu = property(lambda tensor: tensor.is_cpu)
    torch.nn.Module.npu = lambda module, device=None: module.cpu()


set_soc(os.environ.get("NPUREF_SOC") or "any")
