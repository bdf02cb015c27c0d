"""Property-tests a Python function as a port."""

import importlib
import subprocess
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from npuref import _core
from npuref.judging import Result, by_name
from npuref.operators import OperatorLike, operator_of


def command_path() -> Path:
    return Path(_core.__file__).with_name("bin") / "npuref"


def to_device(value: Any, device: Any) -> Any:
    if isinstance(value, list):
        return [member.to(device) for member in value]
    return None if value is None else value.to(device)


class Server:
    """Answers the requests of `npuref check --port -` by calling the function."""

    def __init__(self, function: Callable[..., Any], use_torch: bool, device: Any) -> None:
        self.function, self.use_torch, self.device = function, use_torch, device
        self.last_error: Exception | None = None
        if use_torch:
            importlib.import_module("torch")

    def run_case(self, case_path: str, out_path: str) -> None:
        call, _ = _core.read_case(case_path)
        inputs = call.copy_inputs(self.use_torch)
        if self.device is not None:
            inputs = [to_device(value, self.device) for value in inputs]
        attributes = zip(call.op.attributes, call.attributes(), strict=True)
        outputs = self.function(
            *inputs, **{spec.name: value for spec, value in attributes if value is not None}
        )
        call.write_outputs(out_path, by_name(call.op, outputs))

    def reply(self, request: str) -> str:
        try:
            self.run_case(*request.rstrip("\n").split("\t"))
        except NotImplementedError as error:
            return f"skip {error}"
        except Exception as error:
            self.last_error = error
            return f"error {traceback.format_exception_only(error)[0]}"
        return "ok"

    def serve(self, arguments: list[str]) -> Result:
        with (
            tempfile.TemporaryDirectory() as scratch,
            Path(scratch, "report").open("w+", errors="replace") as text,
        ):
            json_path = Path(scratch, "report.json")
            command = [str(command_path()), *arguments, "--port", "-", "--json", str(json_path)]
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=text, text=True
            ) as child:
                assert child.stdin and child.stdout
                try:
                    for request in child.stdout:
                        print("npuref:", *self.reply(request).split(), file=child.stdin, flush=True)
                except BaseException:
                    child.kill()
                    raise
            text.seek(0)
            if not json_path.exists():
                raise _core.Error(text.read().strip() or f"npuref ended with status {child.returncode}")
            return Result(json_path.read_text(), text.read())


def check_port(
    op: OperatorLike,
    function: Callable[..., Any],
    *,
    framework: Literal["numpy", "torch"] = "numpy",
    device: Any = None,
    **options: Any,
) -> Result:
    """Runs `function` in this process on generated cases, and shrinks the first that it fails.

        def test_quant():
            npuref.check_port("DynamicMxQuant", my_quant, device="npu", cases=500)

    Args:
        op: the operator.
        function: takes and returns what our function for the operator does: every input by position (None if
            absent) and every attribute by keyword. It may raise NotImplementedError to skip a case.
        framework: the kind of array that it is given.
        device: a torch device to put its inputs on; this implies torch.
        options: those of `npuref check --port`, such as cases, seed, soc and html.

    Raises:
        AssertionError: with the report, unless the port passes.
    """
    __tracebackhide__ = True
    if framework not in ("numpy", "torch"):
        raise _core.Error(f"framework is {framework!r}; it must be numpy or torch")
    arguments = ["check", operator_of(op).name]
    for name, value in options.items():
        if value is not None and value is not False:
            arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    server = Server(function, framework == "torch" or device is not None, device)
    result = server.serve(arguments)
    if not result:
        raise AssertionError(result.text) from server.last_error
    return result
