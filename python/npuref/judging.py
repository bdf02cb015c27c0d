"""Judges outputs against the reference."""

import os
import warnings
from collections.abc import Mapping
from json import loads
from pathlib import Path
from typing import Any, TypeAlias

from npuref import _core
from npuref.operators import OperatorLike, operator_of

FilePath: TypeAlias = str | os.PathLike[str]


class PortWarning(UserWarning):
    """Something that a passing result warns of, or that went unjudged in it."""


class Result:
    """A verdict. It is true if all holds, and prints as the report, so `assert result` fails readably."""

    def __init__(self, json_text: str, text: str, to_warn_of: list[str]) -> None:
        self.json: dict[str, Any] = loads(json_text)["results"][0]
        """All of the result, as `--json` writes it."""
        self.verdict: str = self.json["verdict"]
        """pass, fail, untested or error."""
        self.passed: bool = self.verdict == "pass"
        self.findings: list[dict[str, Any]] = self.json["findings"]
        self.text = text.strip()
        # Nobody reads the report of a pass.
        for message in to_warn_of if self.passed else ():
            warnings.warn(message, PortWarning, stacklevel=3)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


def report_files(json: FilePath | None, junit: FilePath | None, html: FilePath | None) -> _core.ReportFiles:
    return _core.ReportFiles(*(os.fspath(path or "") for path in (json, junit, html)))


def by_name(op: _core.Operator, outputs: Any) -> dict[str, Any]:
    """Takes a mapping, a sequence in signature order, or the first output alone."""
    if isinstance(outputs, tuple | list) and len(outputs) > len(op.outputs):
        raise _core.Error(f"{op.name} has {len(op.outputs)} outputs, but {len(outputs)} are given")
    if not isinstance(outputs, Mapping):
        values = outputs if isinstance(outputs, tuple | list) else [outputs]
        outputs = {spec.name: value for spec, value in zip(op.outputs, values, strict=False)}
    given = {name: value for name, value in outputs.items() if value is not None}
    return {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()
    }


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
        case: an operator, with its inputs and attributes after `got`; or a case file. An input may be a path.
        got: a sequence in signature order, a file that holds them all, a mapping of some or all by name, or
            the first alone. Each output is an array, a tensor on any device, or a file. By default, the
            case's `expected.*`.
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
        call = _core.Call(operator_of(case), inputs, operands)
        name = call.op.name
    if soc is not None:
        call.set_soc(soc)

    outputs: dict[str, Any] | str | None = None
    picked = False
    if isinstance(got, str | os.PathLike) and Path(got).suffix.lower() in (
        ".safetensors",
        ".pt",
        ".pth",
        ".npz",
    ):
        outputs = os.fspath(got)
    elif got is not ...:
        outputs = by_name(call.op, got)
        picked = bool(outputs) and not isinstance(got, tuple | list)
    files = report_files(json, junit, html)
    return Result(*call.compare(name, outputs, picked, criterion, stored, bool(strict), files))
