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


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("op", OPERATORS)
def test_check_port_passes_our_kernels(op, scratch):
    assert npuref.check_port(op, getattr(npuref, op), cases=12, seed=1).json["cases"] == 12


def test_check_port_finds_and_shrinks_a_fault(scratch):
    def last_shard_lost(lse, go, **attributes):
        return npuref.attention_update(lse[:-1] or lse, go[:-1] or go, update_type=attributes["update_type"])

    with pytest.raises(AssertionError, match=r"go\.1=") as failure:
        npuref.check_port("AttentionUpdate", last_shard_lost, cases=50, seed=1)
    assert "go.2=" not in str(failure.value)


def test_check_port_shows_the_ports_own_exception(scratch):
    with pytest.raises(AssertionError, match="ZeroDivisionError") as failure:
        npuref.check_port("DynamicMxQuant", lambda x, **attributes: 1 / 0, cases=2)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


def test_check_port_does_not_pass_what_it_never_tested(scratch):
    def unimplemented(x, **attributes):
        raise NotImplementedError

    with pytest.raises(AssertionError):
        npuref.check_port("DynamicMxQuant", unimplemented, cases=2)
    with pytest.raises(ValueError, match="no-such-option"):
        npuref.check_port("DynamicMxQuant", unimplemented, no_such_option=1)
