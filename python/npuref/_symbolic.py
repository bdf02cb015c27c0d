"""Output sizes for torch's fake tensors, found by asking the C++ inference and knowing none of its rules."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch

from npuref import _core
from npuref._arrays import dtype_name, torch_dtype

# An output dim that follows a symbol through both of these is that symbol.
_PROBES = (1_000_003, 7_000_112)
_UNKNOWN, _UNKNOWN_RANK = -1, (-2,)

Types = list[tuple[tuple[int, ...], str, bool]]


def each_tensor(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, list | tuple):
        return [each_tensor(member, function) for member in value]
    return None if value is None else function(value)


class SymbolicCall:
    def __init__(
        self, op: _core.Operator, inputs: tuple[Any, ...], attributes: dict[str, Any], soc: str
    ) -> None:
        self.op, self.inputs, self.attributes, self.soc = op, inputs, attributes, soc
        self.symbols: dict[str, torch.SymInt] = {}
        self.fixed: dict[str, int] = {}
        each_tensor(
            inputs, lambda x: self.symbols.update({str(n): n for n in x.shape if isinstance(n, torch.SymInt)})
        )

    def infer(self, values: Mapping[str, int]) -> Types:
        """With the symbols that have no value here as unknown dims."""
        known = {**self.fixed, **values}

        def type_of(tensor: torch.Tensor) -> str:
            dims = [known.get(str(n), _UNKNOWN) if isinstance(n, torch.SymInt) else n for n in tensor.shape]
            return f"{dtype_name(tensor.dtype)}{dims}"

        call = _core.Call(self.op, tuple(each_tensor(self.inputs, type_of)), self.attributes)
        call.set_soc("any" if self.soc == "some" else self.soc)
        return call.infer()

    def fix_symbols_that_decide_a_rank(self) -> None:
        """A fake tensor must have a rank, so those symbols, and no others, are specialised."""

        def ranks_known(values: Mapping[str, int]) -> bool:
            return all(shape != _UNKNOWN_RANK for shape, _, produced in self.infer(values) if produced)

        if ranks_known({}):
            return
        needed = {name: n.node.hint for name, n in self.symbols.items() if n.node.hint is not None}
        for name in list(needed):
            if ranks_known({other: value for other, value in needed.items() if other != name}):
                del needed[name]
        values = {name: int(self.symbols.pop(name)) for name in needed}
        # Specialising a symbol changes how it prints.
        self.fixed = {str(value): value for value in values.values()} | values

    def copied_dims(self) -> dict[tuple[int, int], torch.SymInt]:
        """The symbol, by output and axis, of each dim that merely repeats one."""
        copies = {}
        for name, symbol in self.symbols.items():
            try:
                first, second = (self.infer({name: probe}) for probe in _PROBES)
            except _core.Error:
                continue
            for output, ((dims, _, _), (other_dims, _, _)) in enumerate(zip(first, second, strict=True)):
                for axis, pair in enumerate(zip(dims, other_dims, strict=False)):
                    if pair == _PROBES:
                        copies[output, axis] = symbol
        return copies

    def empty_outputs(self, device: torch.device) -> list[torch.Tensor]:
        self.fix_symbols_that_decide_a_rank()
        copies = self.copied_dims()

        def size(output: int, axis: int, dim: int) -> Any:
            if dim != _UNKNOWN:
                return dim
            return (
                copies[output, axis]
                if (output, axis) in copies
                else torch.library.get_ctx().new_dynamic_size()
            )

        return [
            empty(
                [size(output, axis, dim) for axis, dim in enumerate(dims)] if produced else [0], dtype, device
            )
            for output, (dims, dtype, produced) in enumerate(self.infer({}))
        ]


def empty(shape: list[Any], dtype: str, device: torch.device) -> torch.Tensor:
    """Lays FP4 out as the real outputs are."""
    if dtype == "float4_e2m1" and shape[-1] % 2 == 0:
        shape = [*shape[:-1], shape[-1] // 2]
    elif dtype.startswith("float4"):
        shape, dtype = [(math.prod(shape) + 1) // 2], "uint8"
    return torch.empty(shape, dtype=torch_dtype(dtype), device=device)
