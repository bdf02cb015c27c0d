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


def test_a_missing_or_misshapen_output_fails():
    (x,), attributes = sample("dynamic_mx_quant")
    y, mxscale = npuref.dynamic_mx_quant(x, **attributes)
    assert npuref.compare("DynamicMxQuant", (y.view(np.uint8), mxscale), x=x, **attributes)
    for got in [None, (y,), (y[1:], mxscale), (y.T, mxscale)]:
        assert not npuref.compare("DynamicMxQuant", got, x, **attributes)


@pytest.mark.parametrize(
    "form", [lambda hin: hin.astype(np.float32), lambda hin: hin.view(np.int16), np.ravel, np.copy]
)
def test_a_dump_is_judged_in_the_form_that_it_was_saved_in(form):
    inputs, _ = sample("mhc_pre")
    outputs = npuref.mhc_pre(*inputs)
    got = {"hin": form(outputs.hin), "h_post": outputs.h_post}
    with pytest.warns(npuref.PortWarning) as warnings:
        assert npuref.compare("MhcPre", got, *inputs)
    assert any("h_res" in str(warning.message) and warning.filename == __file__ for warning in warnings)
    assert not npuref.compare("MhcPre", got, *inputs, strict=True)
    wrong = npuref.compare("MhcPre", form(-outputs.hin), *inputs)
    assert [finding["property"] for finding in wrong.findings] == ["values"]


def test_an_output_that_the_attributes_do_not_produce_is_not_ignored():
    inputs, _ = sample("attention_update")
    with pytest.warns(npuref.PortWarning, match="lse_m"):
        npuref.compare("AttentionUpdate", npuref.attention_update(*inputs, update_type=1)._asdict(), *inputs)


def test_inputs_may_be_paths(tmp_path):
    (lse, go), _ = sample("attention_update")
    go = [x.astype(np.float16) for x in go]
    output = npuref.attention_update(lse, go).output
    np.savez(tmp_path / "lse.npz", **{f"lse.{i}": x for i, x in enumerate(lse)})
    paths = [tmp_path / "a@0.npy", str(tmp_path / "b[1].npy")]
    for path, x in zip(paths, go, strict=True):
        np.save(path, x)
    assert npuref.compare("AttentionUpdate", output, tmp_path / "lse.npz", go=paths)
    assert not npuref.compare("AttentionUpdate", output, tmp_path / "lse.npz", go=paths[::-1])
    with pytest.raises(ValueError, match="AttentionUpdate: go.1: cannot read absent.npy"):
        npuref.compare("AttentionUpdate", output, lse, [go[0], "absent.npy"])


def test_a_report_replaces_no_other_file(tmp_path):
    (x,), _ = sample("dynamic_mx_quant")
    np.save(dump := tmp_path / "y.npy", npuref.dynamic_mx_quant(x).y)
    before = dump.read_bytes()
    with pytest.raises(ValueError, match="y.npy"):
        npuref.compare("DynamicMxQuant", dump, x, html=dump)
    with pytest.raises(ValueError, match="y.npy"):
        npuref.check_port("DynamicMxQuant", npuref.dynamic_mx_quant, json=dump)
    assert dump.read_bytes() == before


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
    with pytest.warns(npuref.PortWarning, match="CPU-only"):
        assert npuref.compare("AttentionWorkerCombine", on_device, *inputs, **attributes)
    assert not npuref.compare("AttentionWorkerCombine", on_device, *inputs, **attributes, strict=True)
