"""Serves PyTorch operators on an accelerator to npuref. For your own port, replace OPERATORS.

npuref check MhcPre --persistent --port 'python3 examples/port/torch_port.py --device cuda'
"""

import argparse
import json
import sys
import traceback

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch_operators import OPERATORS

SKIPPED = 77


def run_case(case_path: str, out_path: str, device: str) -> bool:
    """False if the operator is not implemented."""
    with safe_open(case_path, "pt") as case:
        metadata = case.metadata()
    if metadata["op"] not in OPERATORS:
        return False
    attrs = json.loads(metadata["attrs"]) | {"soc": metadata.get("soc")}
    inputs = {
        name: t.to(device) for name, t in load_file(case_path).items() if not name.startswith("expected.")
    }
    with torch.device(device):
        outputs = OPERATORS[metadata["op"]](inputs, attrs)
    save_file({name: t.cpu().contiguous().clone() for name, t in outputs.items()}, out_path)
    return True


def serve(device: str) -> None:
    for line in sys.stdin:
        case_path, out_path = line.rstrip("\n").split("\t")
        try:
            done = run_case(case_path, out_path, device)
            print("npuref: ok" if done else "npuref: skip this port lacks the operator", flush=True)
        except Exception as error:
            traceback.print_exc()
            print(f"npuref: error {error!r}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", help="without CASE and OUT, requests come on standard input")
    parser.add_argument("out", nargs="?")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tf32", action="store_true", help="let float32 matrix products use TF32")
    arguments = parser.parse_args()
    torch.set_float32_matmul_precision("high" if arguments.tf32 else "highest")
    if arguments.out:
        sys.exit(0 if run_case(arguments.case, arguments.out, arguments.device) else SKIPPED)
    else:
        serve(arguments.device)


if __name__ == "__main__":
    main()
