"""Times `npuref run` on a production case of each operator, and `compare` on right and wrong outputs."""

import os
import statistics
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

_WINDOWS = (
    "input=bfloat16 sequences=1 input[0]=65536 input[1]=4 input[2]=192 compressBlockSize=32 compressStride=16"
)
_STREAMS = "x=bfloat16 x.rank=3 streams=4 tokens=2048 x[-1]=7168"
_MATRIX = "x.rank=2 rows=8192 length=7168"

# Conditions for `gen --only`.
CASES = {
    "NsaCompress": _WINDOWS,
    "AttentionWorkerCombine": "micro_batches=1 rows=1024 experts=8 hidden_size=7168 token_dtype=1",
    "DynamicMxQuant": f"{_MATRIX} x=bfloat16 axis=-1 dst_type=e4m3",
    "AttentionUpdate": "go=bfloat16 sp=4 go[0]=131072 go[1]=128",
    "MhcPre": f"{_STREAMS} form=square op_impl_mode=0",
    "MhcPost": f"{_STREAMS} h_res=given",
    "MhcSinkhorn": "h_res.rank=3 streams=4 tokens=65536 num_iters=20 out_flag=0",
    "AntiMxQuant": f"{_MATRIX} x=e4m3 axis=-1 dst_type=bfloat16",
    "NsaCompressGrad": _WINDOWS,
    "MhcPreBackward": f"{_STREAMS} form=square gamma=given grad_x_post=none",
    "RmsNormDynamicMxQuant": f"{_MATRIX} x=bfloat16 gamma=bfloat16 beta=none dst_type=e4m3",
}


def timed(*command: str | Path, status: int = 0) -> float:
    """The median microseconds of three runs."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        if (found := subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode) != status:
            raise subprocess.CalledProcessError(found, command)
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def spoil(outputs: Path) -> None:
    """Changes every byte of a safetensors file's data."""
    data = np.memmap(outputs, np.uint8, "r+")
    data[8 + struct.unpack_from("<Q", data.data)[0] :] ^= 0x02
    data.flush()


def measure(npuref: Path, operator: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        cases, got = Path(directory, "cases"), Path(directory, "got.safetensors")
        only = [word for condition in CASES[operator].split() for word in ("--only", condition)]
        generate = [str(npuref), "gen", operator, "--soc", "any", "--cases", "1", "-o", str(cases), *only]
        subprocess.run(generate, stdout=subprocess.DEVNULL, check=True)
        (case,) = cases.glob("*.safetensors")
        os.sync()
        row = {"us": timed(npuref, "run", case, "-o", got), "right_us": timed(npuref, "compare", case, got)}
        spoil(got)
        return row | {"wrong_us": timed(npuref, "compare", case, got, status=1)}
