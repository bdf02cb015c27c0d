"""Times `npuref run` on a case of a gigabyte, in turn with copying that file."""

import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

# The inputs are raw files, each of which `npuref run` maps as it does a case file's tensors.
CASES: dict[str, tuple[list[int], str]] = {
    "NsaCompress": (
        [655360, 4, 192],
        "input={x} weight=bf16[32,4]:{ones} actSeqLen=int64[1]:655360 compressBlockSize=32 compressStride=16",
    ),
    "DynamicMxQuant": ([71680, 7168], "x={x} dst_type=e4m3"),
}


def timed(command: list[str], output: Path) -> tuple[float, int]:
    """Microseconds and peak bytes of memory."""
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    if status != 0:
        raise subprocess.CalledProcessError(status, command)
    return 1e6 * (time.perf_counter() - start), 1024 * usage.ru_maxrss


def measure(npuref: Path, operator: str) -> dict[str, Any]:
    shape, words = CASES[operator]
    size = 2 * math.prod(shape)
    with tempfile.TemporaryDirectory() as directory:
        source, output = Path(directory, "x.bin"), Path(directory, "out.safetensors")
        # About 0.7 and -1.4 in bfloat16.
        block = bytes([0x33, 0x3F, 0xB3, 0xBF]) * (size // 4 // 1024)
        with source.open("wb") as file:
            file.writelines([block] * 1024)
            os.fsync(file.fileno())
        values = {"x": f"bf16[{','.join(map(str, shape))}]@{source}", "ones": ",".join("1" * 128)}
        run = [
            str(npuref),
            "run",
            operator,
            *(word.format(**values) for word in words.split()),
            "-o",
            str(output),
        ]
        copy = ["cp", "--reflink=never", str(source), str(output)]
        copies, runs = zip(*[(timed(copy, output), timed(run, output)) for _ in range(3)], strict=True)
        return {
            "us": statistics.median(us for us, _ in runs),
            "peer": "cp",
            "peer_us": statistics.median(us for us, _ in copies),
            "memory": max(peak for _, peak in runs) / (size + output.stat().st_size),
        }
