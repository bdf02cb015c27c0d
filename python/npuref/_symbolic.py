"""Output sizes for torch's fake tensors, found by asking the C++ inference and knowing none of its rules."""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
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


def _dims(tensor: torch.Tensor) -> list[Any]:
    """torch counts FP4 in pairs."""
    *rows, last = tensor.shape or [1]
    return [*rows, 2 * last] if dtype_name(tensor.dtype).startswith("float4") else list(tensor.shape)


class SymbolicCall:
    def __init__(
        self, op: _core.Operator, inputs: tuple[Any, ...], attributes: dict[str, Any], soc: str
    ) -> None:
        self.op, self.inputs, self.attributes, self.soc = op, inputs, attributes, soc
        self.symbols: dict[str, torch.SymInt] = {}
        self.fixed: dict[str, int] = {}
        each_tensor(
            inputs,
            lambda x: self.symbols.update({str(n): n for n in _dims(x) if isinstance(n, torch.SymInt)}),
        )

    def infer(self, values: Mapping[str, int]) -> Types:
        """With the symbols that have no value here as unknown dims."""
        known = {**self.fixed, **values}

        def type_of(tensor: torch.Tensor) -> str:
            dims = [known.get(str(n), _UNKNOWN) if isinstance(n, torch.SymInt) else n for n in _dims(tensor)]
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
        for name in needed:
            self.fix(name)

    def fix(self, name: str) -> None:
        value = int(self.symbols.pop(name))
        self.fixed |= {name: value, str(value): value}  # specialising a symbol changes how it prints

    def probe(self, name: str, values: Iterable[int]) -> dict[int, Types]:
        """The outputs' types for each value that the symbol may have."""
        probed = {}
        for value in values:
            with contextlib.suppress(_core.Error):
                probed[value] = self.infer({name: value})
        return probed

    def copied_dims(self) -> dict[tuple[int, int], torch.SymInt]:
        """The symbol, by output and axis, of each dim that merely repeats one."""
        copies = {}
        for name, symbol in self.symbols.items():
            probed = self.probe(name, _PROBES)
            if len(probed) < 2 and (hint := symbol.node.hint) is not None:
                # A fixed dim of another input may keep this one near its present value.
                probed = self.probe(name, range(max(hint - 2, 0), hint + 3))
            for output, (dims, _, _) in enumerate(next(iter(probed.values())) if len(probed) > 1 else ()):
                for axis in range(len(dims)):
                    if all(types[output][0][axis : axis + 1] == (n,) for n, types in probed.items()):
                        copies[output, axis] = symbol
        return copies

    def fix_symbols_with_one_value(self, copies: Mapping[tuple[int, int], torch.SymInt]) -> None:
        """Such as MhcPre's n once K is fixed. They are specialised only where an output's dim needs it."""

        def open_dims(types: Types) -> int:
            places = [(i, axis) for i, t in enumerate(types) for axis, n in enumerate(t[0]) if n == _UNKNOWN]
            return sum(place not in copies for place in places)

        for name, symbol in list(self.symbols.items()):
            if (hint := symbol.node.hint) is None or not (before := open_dims(self.infer({}))):
                continue
            probed = self.probe(name, [hint, hint + 1, 2 * hint])
            if list(probed) == [hint] and open_dims(probed[hint]) < before:
                self.fix(name)

    def empty_outputs(self, device: torch.device) -> list[torch.Tensor]:
        self.fix_symbols_that_decide_a_rank()
        copies = self.copied_dims()
        self.fix_symbols_with_one_value(copies)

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
