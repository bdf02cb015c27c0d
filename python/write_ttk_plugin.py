"""Writes the file that TTK loads. TTK reads the names from its syntax tree, so they are spelt out."""

import importlib
import sys
from pathlib import Path

# Not through the package, whose dependencies a build lacks.
core = importlib.import_module("_core")

names = [
    name
    for op in core.operators()
    if not any(spec.cpu_only for spec in op.inputs)  # TTK has no such input to give
    for name in (op.function, *(f"aclnn{op.name}{version}" for version in ("", "V2", "V3")))
]
lines = ["from npuref.ttk import spec_class", f"__spec__ = { {name: name for name in names} }"]
Path(sys.argv[1]).write_text("\n".join([*lines, "globals().update({n: spec_class(n) for n in __spec__})\n"]))
