"""Programs that were written for an NPU, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from torch_samples import torch  # noqa: F401

SCRIPT = """
import sys
import threading
import torch
import torch_npu
from neighbour import WIDTH
from torch_npu.testing.common_utils import SupportedDevices
from torch_npu.testing.testcase import TestCase, run_tests


class Test(TestCase):
    @SupportedDevices(["Ascend950"])
    def test_every_way_to_the_device(self):
        torch.npu.set_device(0)
        device, host = torch.device("npu", 0), torch.ones(2, WIDTH)
        layer = torch.nn.Identity().to("npu").npu()
        for x in (host.npu(), host.to("npu:0"), host.to(device), torch.ones_like(host, device="npu")):
            y, _ = torch_npu.npu_dynamic_mx_quant(layer(x.mul_(3)).half(), dst_type=torch.float8_e4m3fn)
            torch_npu.npu.synchronize()
            self.assertRtolEqual(y.float().cpu(), torch.full((2, WIDTH), 384.0))
        self.assertEqual(host, torch.ones(2, WIDTH))
        with self.assertRaises(AssertionError):
            self.assertRtolEqual(host.numpy(), host.numpy() * 1.001)

    def test_in_another_thread(self):
        made = []
        thread = threading.Thread(target=lambda: made.append(torch.zeros(1, device="npu")))
        thread.start()
        thread.join()
        self.assertTrue(made)

    @SupportedDevices(["Ascend910B"])
    def test_on_the_other_chip(self):
        self.fail()


if __name__ == "__main__":
    assert sys.argv[1:] == ["-v"]
    run_tests()
"""

WITH_THE_REAL_ONE = """
import torch, npuref.torch_npu as ours, torch_npu

assert torch_npu.is_real and ours.is_real
assert not hasattr(torch.Tensor, "npu") and not hasattr(torch.ops.npu, "npu_mhc_pre")
go = torch.ones(2, 8, requires_grad=True)
torch.ops.npu.npu_attention_update([torch.zeros(2)] * 2, [go, torch.ones(2, 8)], 0)[0].sum().backward()
assert torch.allclose(go.grad, torch.tensor(0.5))
"""


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def script_in(folder):
    (folder / "neighbour.py").write_text("WIDTH = 32")
    (folder / "test_script.py").write_text(SCRIPT)
    return folder / "test_script.py"


def test_a_script_runs_unmodified(tmp_path):
    assert "OK (skipped=1)" in python(
        "-m", "npuref.torch_npu", "--soc", "ascend950", script_in(tmp_path), "-v"
    )


def test_so_do_tests_under_pytest(tmp_path):
    (tmp_path / "conftest.py").write_text("import torch_npu")
    options = "-p", "npuref.pytest_plugin", "--npuref-torch-npu", "--npuref-soc=ascend950"
    assert "2 passed, 1 skipped" in python("-m", "pytest", *options, script_in(tmp_path))


def test_the_real_torch_npu_only_gets_cpu_kernels(tmp_path):
    (tmp_path / "torch_npu.py").write_text(
        "import torch\nis_real, library = True, torch.library.Library('npu', 'DEF')\n"
        "library.define('npu_attention_update(Tensor[] lse, Tensor[] local_out, int update_type) "
        "-> (Tensor, Tensor)')"
    )
    (tmp_path / "program.py").write_text(WITH_THE_REAL_ONE)
    python(tmp_path / "program.py")


def test_the_example_trains():
    output = python("-m", "npuref.torch_npu", Path(__file__).parents[2] / "examples/python/train_mhc.py")
    losses = [float(line.split()[-1]) for line in output.splitlines() if line.startswith("step")]
    assert losses[-1] < losses[0] / 4
