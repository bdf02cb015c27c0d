"""Calls a user's Python function for the C++ check, and turns what goes wrong in it into a finding."""

import contextlib
import inspect
import shlex
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from npuref import _core
from npuref._views import Placement
from npuref.judging import by_name

_TRACEBACK_FRAMES = 4


class Fault(NamedTuple):
    property: str
    message: str
    details: list[str]
    location: str


class _TimeIsUp(BaseException):
    """No Exception, so that the port's own handlers let it through."""


@contextlib.contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    """Borrows the alarm signal, which a test runner may be using too."""
    if seconds is None:
        yield
        return

    def time_is_up(*_: Any) -> None:
        raise _TimeIsUp

    start = time.monotonic()
    outer_left, outer_interval = signal.setitimer(signal.ITIMER_REAL, 0)
    outer_handler = signal.signal(signal.SIGALRM, time_is_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_DFL if outer_handler is None else outer_handler)
        if outer_left:
            signal.setitimer(
                signal.ITIMER_REAL, max(start + outer_left - time.monotonic(), 1e-6), outer_interval
            )


def _parameters(function: Callable[..., Any]) -> Mapping[str, bool]:
    """Whether each parameter that can be given by name must be given."""
    if schema := getattr(getattr(function, "default", function), "_schema", None):  # a torch operator
        return {argument.name: not argument.has_default_value() for argument in schema.arguments}
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an extension's function need not tell
        return {}
    return {
        p.name: p.default is p.empty
        for p in parameters
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


def _fault(property: str, message: str, error: BaseException) -> Fault:
    ours = Path(__file__).parent
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).parent != ours]
    lines = [
        f"| {Path(f.filename).name}:{f.lineno} in {f.name}: {f.line}" for f in frames[-_TRACEBACK_FRAMES:]
    ]
    first, *rest = message.splitlines()
    return Fault(
        property, first, [*rest, *lines], f"{frames[0].filename}:{frames[0].lineno}" if frames else ""
    )


class PortFunction:
    def __init__(
        self,
        op: _core.Operator,
        function: Callable[..., Any],
        use_torch: bool,
        device: Any,
        timeout: float | None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"the port is a {type(function).__name__}; it must be a function")
        if timeout is not None and not timeout > 0:
            raise _core.Error(f"timeout is {timeout}; it must be a positive number of seconds")
        if timeout is not None and threading.current_thread() is not threading.main_thread():
            raise _core.Error("timeout needs the main thread, as Python can interrupt no other")
        self.op, self.function, self.timeout = op, function, timeout
        self.use_torch, self.device = use_torch, device
        self.attribute_names = [spec.name for spec in op.attributes]
        options = {name: needed for name, needed in _parameters(function).items() if not op.parameter(name)}
        self.takes_soc, self.takes_out, self.needs_out = (
            "soc" in options,
            "out" in options,
            options.get("out", False),
        )
        self.last_error: BaseException | None = None

    @staticmethod
    def as_python(replay: str) -> str:
        """A finding's options for the command line, as keywords of check_port."""
        keywords: dict[str, Any] = {}
        for word in shlex.split(replay)[1:]:
            if word.startswith("--"):
                name, keywords[word[2:]] = word[2:], True
            else:
                keywords[name] = int(word) if word.isdigit() and name != "replay" else word
        return f"npuref.check_port(..., {', '.join(f'{key}={value!r}' for key, value in keywords.items())})"

    def __call__(
        self, inputs: list[Any], attributes: list[Any], out: list[Any], soc: str
    ) -> dict[str, Any] | Fault:
        placement = Placement(self.use_torch, self.device)
        arrays = [placement.input(views) for views in inputs]
        keywords = {
            name: value
            for name, value in zip(self.attribute_names, attributes, strict=True)
            if value is not None
        }
        if self.takes_soc:
            keywords["soc"] = soc
        if out:
            keywords["out"] = tuple(placement.array(out)) if len(out) > 1 else placement.array(out[0])
        try:
            with _time_limit(self.timeout):
                result = self.function(*arrays, **keywords)
                # A device reports its errors when it is next waited for.
                placement.write_back()
            return {} if out else by_name(self.op, result)
        except _core.Skip:
            raise
        except _TimeIsUp as error:
            return _fault("hang", f"the port gave no result in {self.timeout} s", error)
        except (Exception, SystemExit) as error:
            self.last_error = error
            hint = "\nto skip a case, raise npuref.Skip" * isinstance(error, NotImplementedError)
            return _fault("crash", f"the port raised {type(error).__name__}: {error}{hint}", error)
