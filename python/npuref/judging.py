"""Judges outputs against the reference."""

import os
from collections.abc import Mapping
from json import loads
from pathlib import Path
from typing import Any, TypeAlias

from npuref import _core
from npuref.operators import OperatorLike, operator_of

FilePath: TypeAlias = str | os.PathLike[str]


class Result:
    """A verdict. It is true if all holds, and prints as the report, so `assert result` fails readably."""

    def __init__(self, json_text: str, text: str) -> None:
        self.json: dict[str, Any] = loads(json_text)["results"][0]
        """All of the result, as `--json` writes it."""
        self.verdict: str = self.json["verdict"]
        """pass, fail, untested or error."""
        self.passed: bool = self.verdict == "pass"
        self.findings: list[dict[str, Any]] = self.json["findings"]
        self.text = text.strip()

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


def report_files(json: FilePath | None, junit: FilePath | None, html: FilePath | None) -> _core.ReportFiles:
    return _core.ReportFiles(*(os.fspath(path or "") for path in (json, junit, html)))


def is_path(value: object, suffixes: tuple[str, ...] = ("",)) -> bool:
    return isinstance(value, str | os.PathLike) and os.fspath(value).endswith(suffixes)


def loaded(value: Any) -> Any:
    """Reads a .pt file, or each in a list, without running any code that it may hold."""
    if isinstance(value, list | tuple):
        return [loaded(member) for member in value]
    if not is_path(value, (".pt", ".pth")):
        return value
    import torch

    content = torch.load(value, map_location="cpu", weights_only=True)
    if not isinstance(content, Mapping) or "ttk_raw_bytes" not in content:
        return content
    # TTK's form for a dtype that torch lacks.
    codes, shape = torch.as_tensor(content["ttk_raw_bytes"]), torch.Size(content["ttk_shape"])
    return codes.reshape(shape) if codes.numel() == shape.numel() else codes


def by_name(op: _core.Operator, outputs: Any) -> dict[str, Any]:
    """Takes a mapping, a sequence in signature order, or the first output alone."""
    if isinstance(outputs, tuple | list) and len(outputs) > len(op.outputs):
        raise _core.Error(f"{op.name} has {len(op.outputs)} outputs, but {len(outputs)} are given")
    if not isinstance(outputs, Mapping):
        values = outputs if isinstance(outputs, tuple | list) else [outputs]
        outputs = {spec.name: value for spec, value in zip(op.outputs, values, strict=False)}
    given = {name: loaded(value) for name, value in outputs.items() if value is not None}
    return {name: os.fspath(value) if is_path(value) else value for name, value in given.items()}


def compare(
    case: OperatorLike | os.PathLike[str],
    got: Any = ...,
    /,
    *inputs: Any,
    criterion: str = "derived",
    soc: str | None = None,
    strict: bool = False,
    json: FilePath | None = None,
    junit: FilePath | None = None,
    html: FilePath | None = None,
    **operands: Any,
) -> Result:
    """Judges a port's outputs, as `npuref compare` does.

        assert npuref.compare("DynamicMxQuant", (y, mxscale), x, dst_type="float8_e4m3fn")
        assert npuref.compare("case.safetensors", {"y": "y.pt", "mxscale": "mxscale.bin"})

    Args:
        case: an operator, with its inputs and attributes after `got`; or a case file.
        got: a mapping by name, a sequence in signature order, or a file that holds them all. Each output is
            an array, a tensor on any device, or a .pt, .npy or raw file. By default, the case's `expected.*`.
        criterion: derived, or TTK's mixed or stat_rel_err.
        soc: the chip, where chips differ.
        strict: warnings are errors, and whatever avoidably went unjudged rules out a pass.
        json, junit, html: files to write the report to.
    """
    stored = None
    if isinstance(case, os.PathLike) or (isinstance(case, str) and not case.isidentifier()):
        if inputs or operands:
            raise TypeError("a case file has its own inputs and attributes")
        call, stored = _core.read_case(os.fspath(case))
        name = Path(case).stem
    else:
        named = {key: loaded(value) for key, value in operands.items()}
        call = _core.Call(operator_of(case), tuple(loaded(inputs)), named)
        name = call.op.name
    if soc is not None:
        call.set_soc(soc)

    outputs: Any = None
    if is_path(got, (".safetensors",)):
        outputs = _core.read_outputs(os.fspath(got))
    elif got is not ...:
        outputs = by_name(call.op, loaded(got))
    return Result(
        *call.compare(name, outputs, criterion, stored, bool(strict), report_files(json, junit, html))
    )
