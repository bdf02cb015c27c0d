"""Calls an operator's golden for npuref, which sends one JSON request a line (see python_golden.cpp).

This process only waits and forks. Each golden is loaded in a copy of it, so that goldens cannot disturb
one another, and a crash costs no second import of NumPy and PyTorch.
"""

from __future__ import annotations

import ast
import contextlib
import importlib
import importlib.util
import inspect
import json
import os
import random
import signal
import sys
import time
import traceback
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
Function = Callable[..., Any]

ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2", "int4")
EN_DTYPES = ("float8_e8m0", "float4_e2m1", "float4_e1m2", "hifloat8")


class OutOfTime(BaseException):
    """Not an Exception, which the golden might catch."""


class Entry(NamedTuple):
    file: str
    names: list[str]  # a function, or a class and its member
    registered: bool = True


def plain(name: str) -> str:
    return name.replace("_", "").lower()


def registration(tree: ast.Module, table: str, op: str) -> str | None:
    for node in tree.body:
        if isinstance(node, ast.Assign) and any(getattr(t, "id", "") == table for t in node.targets):
            with contextlib.suppress(ValueError, AttributeError):
                entries = ast.literal_eval(node.value)
                for key, name in (entries if table == "__spec__" else entries.get("kernel", {})).items():
                    if plain(key) == plain(op):
                        return str(name)
    return None


def registered(trees: dict[str, ast.Module], op: str, member: str, table: str) -> Entry | None:
    for file, tree in trees.items():
        wanted = plain(registration(tree, "__spec__", op) or op + "TestSpec")
        for spec in tree.body:
            if isinstance(spec, ast.ClassDef) and plain(spec.name) == wanted:
                names = {getattr(n, "name", "") for n in spec.body}
                names |= {getattr(t, "id", "") for n in spec.body for t in getattr(n, "targets", [])}
                if member in names or (spec.bases and member == "golden"):
                    return Entry(file, [spec.name, member])
    for file, tree in trees.items():
        if name := registration(tree, table, op):
            return Entry(file, [name])
    return None


def unregistered(trees: dict[str, ast.Module], request: Json) -> Entry | None:
    """A function named for the operator, or the one that a file with no registration offers."""
    for file in request["plain_files"]:
        tree = trees[file]
        names = [n.name for n in tree.body if isinstance(n, ast.FunctionDef) and not n.name.startswith("_")]
        wanted = [plain(request["op"]) + "golden", plain(request["op"])]
        if request["any_name"]:
            wanted += ["golden", *(map(plain, names) if len(names) == 1 else [])]
        for name in (name for choice in wanted for name in names if plain(name) == choice):
            return Entry(file, [name], registered=False)
    return None


def resolve(entry: Entry) -> Function:
    name = "npuref_golden_" + Path(entry.file).stem
    if name not in sys.modules:
        sys.path.insert(0, str(Path(entry.file).parent))
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = entry.file
        exec(compile(Path(entry.file).read_bytes(), entry.file, "exec", dont_inherit=True), module.__dict__)
    found: Any = sys.modules[name]
    for part in entry.names:
        found = getattr(found, part)
    function: Function = found
    return function


def numpy_dtype(name: str) -> Any:
    import numpy as np

    if name in ML_DTYPES + EN_DTYPES:
        return np.dtype(
            getattr(importlib.import_module("ml_dtypes" if name in ML_DTYPES else "en_dtypes"), name)
        )
    return np.dtype(name)


def make_array(spec: Json, exchange: str, rng: Any) -> Any:
    import numpy as np

    dtype, shape = numpy_dtype(spec["dtype"]), spec["shape"]
    if "offset" in spec:
        size = int(np.prod(shape)) * dtype.itemsize
        return np.fromfile(exchange, np.uint8, size, offset=spec["offset"]).view(dtype).reshape(shape)
    if "values" in spec:
        return np.resize(np.array(spec["values"]), shape).astype(dtype)
    if dtype.kind in "iub":
        return np.asarray(rng.integers(int(spec["low"]), int(spec["high"]), shape, endpoint=True)).astype(
            dtype
        )
    return np.asarray(rng.uniform(spec["low"], spec["high"], shape)).astype(np.float32).astype(dtype)


def to_torch(array: Any) -> Any:
    import torch

    bits = torch.from_numpy(array.reshape(-1).view("uint8"))
    return bits.view(getattr(torch, array.dtype.name)).reshape(array.shape)


def to_numpy(value: Any) -> Any:
    import numpy as np

    if not hasattr(value, "detach"):
        return np.asarray(value)
    dtype = numpy_dtype(str(value.dtype).split(".")[-1])
    bits = value.detach().cpu().flatten().clone().view(sys.modules["torch"].uint8)
    return bits.numpy().view(dtype).reshape(value.shape)


def each(function: Function, operand: Any) -> Any:
    """Applies the function to an operand that is absent, one tensor or a list."""
    if isinstance(operand, (list, tuple)):
        return [function(member) for member in operand]
    return None if operand is None else function(operand)


def flatten(result: Any) -> Iterator[Any]:
    if isinstance(result, (list, tuple)):
        for member in result:
            yield from flatten(member)
    else:
        yield result


def invoke(function: Function, inputs: list[Any], attributes: Json, extras: Json) -> Any:
    """Leaves out absent inputs, default attributes and extras that the function has no parameter for."""
    parameters = inspect.signature(function).parameters
    kinds = [parameter.kind for parameter in parameters.values()]
    positional = [name for name, p in parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        room = len([name for name in positional if name not in attributes])
        while len(inputs) > room and inputs[-1] is None:
            inputs = inputs[:-1]
    keywords = {**extras, **{name: value for name, (value, _) in attributes.items()}}
    if inspect.Parameter.VAR_KEYWORD in kinds:
        # TTK passes no attribute that has an input's name.
        keywords = {name: value for name, value in keywords.items() if name not in positional[: len(inputs)]}
    else:
        needed = {name for name, (_, is_default) in attributes.items() if not is_default}
        keywords = {name: value for name, value in keywords.items() if name in parameters or name in needed}
    return function(*inputs, **keywords)


def interrupt(_signal: int, frame: types.FrameType | None) -> None:
    """Ends a call that has used up its time, unless it is importing."""
    while frame is not None:
        if "importlib._bootstrap" in frame.f_code.co_filename:
            return
        frame = frame.f_back
    raise OutOfTime("it ran out of time")


def failure(error: BaseException, files: list[str]) -> Json:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [f"{f.f_code.co_filename}:{line}" for f, line in frames if f.f_code.co_filename in files]
    return {
        "raised": f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:300],
        "lines": lines,
        "missing": (error.name or "").split(".")[0] if isinstance(error, ModuleNotFoundError) else "",
        "slow": isinstance(error, OutOfTime),
    }


class Golden:
    def __init__(self, request: Json) -> None:
        import numpy  # noqa: F401

        with contextlib.suppress(ImportError):
            import ml_dtypes  # noqa: F401  Goldens name its dtypes without importing it.

        trees = {file: ast.parse(Path(file).read_bytes(), file) for file in request["files"]}
        self.entry = registered(trees, request["op"], "golden", "__golden__") or unregistered(trees, request)
        self.description: Json = {}
        if self.entry is None:
            return
        self.function = resolve(self.entry)
        self.maker = registered(trees, request["op"], "customize_inputs", "__input__")
        self.takes_torch = False
        self.has_returned = False
        constants = (n.value for n in ast.walk(trees[self.entry.file]) if isinstance(n, ast.Constant))
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        self.description = {
            "file": self.entry.file,
            "line": code.co_firstlineno if code and code.co_filename == self.entry.file else 1,
            "makes_inputs": self.maker is not None,
            "words": sorted(
                {c for c in constants if isinstance(c, str) and len(c) < 24 and c.isidentifier()}
            ),
        }

    def run(self, inputs: list[Any], attributes: Json, extras: Json) -> Any:
        """A function that is not registered for TTK may be written for PyTorch tensors; trying tells."""
        assert self.entry is not None
        if not self.takes_torch:
            try:
                result = invoke(self.function, inputs, attributes, extras)
                self.has_returned = True
                return result
            except (TypeError, AttributeError):
                if self.entry.registered or self.has_returned:
                    raise
                if "torch" not in sys.modules and importlib.util.find_spec("torch") is None:
                    raise
        result = invoke(self.function, [each(to_torch, operand) for operand in inputs], attributes, extras)
        self.takes_torch = True
        return result

    def call(self, request: Json) -> Json:
        import numpy as np

        assert self.entry is not None
        rng = np.random.default_rng(request["seed"])
        np.random.seed(request["seed"])
        random.seed(request["seed"])
        exchange = request["exchange"]
        inputs = [each(lambda spec: make_array(spec, exchange, rng), slot) for slot in request["inputs"]]
        attributes = {
            name: (self.attribute(value), default) for name, value, default in request["attributes"]
        }
        extras = {name: tuples(value) for name, value in request["extras"].items()}
        written = bytearray()

        def describe(value: Any) -> Json:
            array = to_numpy(value)
            if array.dtype.kind in "OSU":
                raise TypeError(f"the result holds a {type(value).__name__}, not an array")
            entry = {"dtype": array.dtype.name, "shape": array.shape}
            if exchange:
                written.extend(bytes(-len(written) % 64))
                entry.update(offset=len(written), size=array.nbytes)
                written.extend(array.tobytes())
            elif array.dtype.kind in "iu" and array.size <= 256:
                entry["values"] = array.reshape(-1).astype(np.int64).tolist()
            return entry

        reply: Json = {}
        if request["make_inputs"] and self.maker is not None:
            made = invoke(resolve(self.maker), inputs, attributes, extras)
            if made is not None:
                made = made if isinstance(made, (list, tuple)) else [made]
                inputs = [each(to_numpy, operand) for operand in [*made, *inputs[len(made) :]][: len(inputs)]]
            reply["inputs"] = [each(describe, operand) for operand in inputs]
        result = [] if request["only_inputs"] else self.run(inputs, attributes, extras)
        reply["outputs"] = [each(describe, value) for value in flatten(result)]
        if exchange:
            Path(exchange + ".reply").write_bytes(written)
        return reply

    def attribute(self, value: Any) -> Any:
        """TTK's rows hold lists. Other functions get tuples, the only way to give NumPy several axes."""
        assert self.entry is not None
        if isinstance(value, dict):
            return float(value["real"])
        if isinstance(value, list):
            return (list if self.entry.registered else tuple)(map(self.attribute, value))
        return value


def tuples(value: Any) -> Any:
    return tuple(map(tuples, value)) if isinstance(value, list) else value


def serve(first: Json, receive: Callable[[], Json], send: Callable[[Json], None]) -> None:
    try:
        golden = Golden(first)
    except BaseException as error:
        send(failure(error, first["files"]))
        receive()
        return
    send(golden.description)
    signal.signal(signal.SIGPROF, interrupt)
    while "inputs" in (request := receive()):
        start, modules = time.process_time(), len(sys.modules)
        try:
            signal.setitimer(signal.ITIMER_PROF, request["seconds"], request["seconds"])
            try:
                reply = golden.call(request)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException as error:
            reply = failure(error, first["files"])
        is_free = request["imports_are_free"] and len(sys.modules) != modules
        send({**reply, "seconds": 0 if is_free else time.process_time() - start})


def main() -> None:
    # What a golden prints or reads must not mix with our conversation.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    warnings.simplefilter("ignore")

    def receive() -> Json:
        request: Json = json.loads(requests.readline() or "{}")
        return request

    def send(reply: Json) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    while request := receive():
        if "files" not in request:
            continue
        for module in request["preload"]:
            with contextlib.suppress(Exception):
                importlib.import_module(module)
        if (child := os.fork()) == 0:
            try:
                serve(request, receive, send)
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        send({"ended": os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0})


if __name__ == "__main__":
    main()
