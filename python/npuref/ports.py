"""Property-tests a Python function as a port."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from npuref import _core
from npuref.defining import Defined
from npuref.judging import FilePath, Result, report_files
from npuref.operators import OperatorLike, operator_of
from npuref.threads import limited_threads


class PortFailed(AssertionError):
    """The port did not pass. The message is the report, and `result` has all of it."""

    result: Result


def _value_text(value: Any) -> str:
    from npuref._arrays import dtype_name

    if isinstance(value, range):
        if not value:
            raise _core.Error(f"only has the empty {value}")
        low, high, step = min(value[0], value[-1]), max(value[0], value[-1]), abs(value.step)
        return f"{low}..{high}" + (f"%{step}+{low % step}" if step > 1 else "")
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_value_text, value))}]"
    if isinstance(value, int):  # an IntEnum prints as its name
        return str(value).lower() if isinstance(value, bool) else str(int(value))
    return "none" if value is None else dtype_name(value)


def _conditions(only: Mapping[str, Any] | Iterable[str] | None) -> list[str]:
    if not isinstance(only, Mapping):
        return only.split() if isinstance(only, str) else list(only or ())
    return [
        f"{name}={','.join(map(_value_text, values if isinstance(values, list | tuple | set) else [values]))}"
        for name, values in only.items()
    ]


def check_port(
    op: OperatorLike,
    function: Callable[..., Any],
    *,
    framework: Literal["numpy", "torch"] | None = None,
    device: Any = None,
    convention: Literal["npuref", "torch_npu"] = "npuref",
    only: Mapping[str, Any] | Iterable[str] | None = None,
    cases: int | None = None,
    seed: int | None = None,
    shard: str | None = None,
    soc: str | None = None,
    large: bool = False,
    huge: bool = False,
    strict: bool = False,
    criterion: str | None = None,
    timeout: float | None = None,
    shrink_time: float | None = None,
    failures: FilePath | None = None,
    replay: FilePath | None = None,
    threads: int | None = None,
    json: FilePath | None = None,
    junit: FilePath | None = None,
    html: FilePath | None = None,
) -> Result:
    """Runs `function` in this process on generated cases, and shrinks one case of each fault that it has.

        def test_quant():
            npuref.check_port("DynamicMxQuant", my_quant, device="npu", only={"dst_type": [35, 36]})

    Args:
        op: the operator.
        function: takes and returns what our function for the operator does: every input by position (None if
            absent) and every attribute by keyword. If it has a parameter named `out` or `soc`, it is given
            that too. It may raise npuref.Skip to skip a case.
        framework: the kind of array that it is given; by default NumPy's, or that of `define`'s example.
        device: a torch device to put its inputs on; this implies torch.
        convention: with torch_npu, it takes and returns what torch_npu's function does; this implies torch.
        only: the calls that it implements, as the allowed values of dtypes, attributes, dims and data.
        timeout: the seconds that one call may take; by default there is no limit.

    The rest are the options of `npuref check --port`.

    Raises:
        PortFailed: an AssertionError with the report, unless the port passes. Untested is no pass.
    """
    from npuref._port_function import PortFunction  # NumPy is slow to load, and the command has no use for it

    __tracebackhide__ = True
    if framework is None:
        framework = "torch" if isinstance(op, Defined) and op.uses_torch else "numpy"
    if framework not in ("numpy", "torch"):
        raise _core.Error(f"framework is {framework!r}; it must be numpy or torch")
    if convention not in ("npuref", "torch_npu"):
        raise _core.Error(f"convention is {convention!r}; it must be npuref or torch_npu")
    conditions = _conditions(only)
    if convention == "torch_npu":
        from npuref.torch_npu._convention import as_port

        function, expressible = as_port(operator_of(op), function)
        framework, conditions = "torch", conditions + expressible
    if "npuref.torch_npu" in sys.modules:
        device = sys.modules["npuref.torch_npu"]._resolved(device)
    port = PortFunction(
        operator_of(op), function, framework == "torch" or device is not None, device, timeout
    )
    options = {
        "cases": cases,
        "seed": seed,
        "shard": shard,
        "soc": soc,
        "large": bool(large),
        "huge": bool(huge),
        "strict": bool(strict),
        "criterion": criterion,
        "shrink_time": shrink_time,
        "failures": "npuref-failures" if failures is None else os.fspath(failures),
        "replay": os.fspath(replay or ""),
        "only": conditions,
    }
    with limited_threads(threads):
        result = Result(*_core.check_port(port.op, port, options, report_files(json, junit, html)))
    if not result:
        failure = PortFailed(result.text)
        failure.result = result
        crashed = any(f["property"] == "crash" and f["severity"] == "error" for f in result.findings)
        raise failure from port.last_error if crashed else None
    return result
