import numpy as np
import pytest
from samples import OPERATORS, command, sample

import npuref


@pytest.mark.parametrize("op", OPERATORS)
def test_our_kernels_pass(op):
    inputs, attributes = sample(op)
    assert npuref.compare(op, getattr(npuref, op)(*inputs, **attributes), *inputs, **attributes)


def test_a_wrong_element_is_located():
    inputs, _ = sample("attention_update")
    output = npuref.attention_update(*inputs).output
    output[3, 17] += 1
    result = npuref.compare("AttentionUpdate", {"out": output}, *inputs)
    assert not result and result.verdict == "fail"
    assert "[3, 17]" in repr(result)


def test_a_missing_or_mistyped_output_fails():
    (x,), attributes = sample("dynamic_mx_quant")
    y, mxscale = npuref.dynamic_mx_quant(x, **attributes)
    assert npuref.compare("DynamicMxQuant", (y.view(np.uint8), mxscale), x=x, **attributes)
    for got in [None, y, (y[1:], mxscale), (y.astype(np.float32), mxscale)]:
        assert not npuref.compare("DynamicMxQuant", got, x, **attributes)


def test_files(tmp_path):
    (x,), _ = sample("dynamic_mx_quant")
    y, mxscale = npuref.dynamic_mx_quant(x)
    np.save(tmp_path / "y.npy", np.asfortranarray(y))
    mxscale.tofile(tmp_path / "mxscale.bin")
    assert npuref.compare("DynamicMxQuant", [tmp_path / "y.npy", tmp_path / "mxscale.bin"], x)

    assert command("gen", "MhcPre", "--cases", 1, "-o", tmp_path).returncode == 0
    (case,) = tmp_path.glob("*.safetensors")
    assert command("run", case, "-o", tmp_path / "got.safetensors").returncode == 0
    assert npuref.compare(case)
    assert npuref.compare(str(case), tmp_path / "got.safetensors")
    assert not npuref.compare(case, {})


def test_reports_are_written(tmp_path):
    (x,), _ = sample("dynamic_mx_quant")
    files = {kind: tmp_path / f"report.{kind}" for kind in ("json", "junit", "html")}
    result = npuref.compare("DynamicMxQuant", npuref.dynamic_mx_quant(-x), x, **files)
    assert not result and all(result.findings[0]["message"] in file.read_text() for file in files.values())


def test_strict_turns_a_warning_into_a_failure():
    inputs, attributes = sample("attention_worker_combine")
    on_device = npuref.attention_worker_combine(*inputs, **attributes)[:2]
    assert npuref.compare("AttentionWorkerCombine", on_device, *inputs, **attributes)
    assert not npuref.compare("AttentionWorkerCombine", on_device, *inputs, **attributes, strict=True)
