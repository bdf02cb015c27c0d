"""Runs a script that was written for torch_npu on the CPU."""

import argparse
import runpy
import sys
from pathlib import Path

from npuref import torch_npu


def main() -> None:
    parser = argparse.ArgumentParser("python -m npuref.torch_npu", description=__doc__)
    parser.add_argument("--soc", help="the chip to follow: ascend950, ascend910b or any")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    if not given.is_module and not Path(given.script).exists():
        parser.error(f"there is no file {given.script}")
    try:
        torch_npu.set_soc(given.soc or torch_npu.get_soc())
    except ValueError as error:
        parser.error(str(error))
    torch_npu.stand_in()
    sys.argv[:] = [given.script, *given.arguments]
    if given.is_module:
        runpy.run_module(given.script, run_name="__main__", alter_sys=True)
    else:
        sys.path.insert(0, str(Path(given.script).resolve().parent))
        runpy.run_path(given.script, run_name="__main__")


if __name__ == "__main__":
    main()
