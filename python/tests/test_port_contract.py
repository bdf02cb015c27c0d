"""Ports that compute the right values, but break the way in which production calls them."""

import numpy as np
import pytest
from test_ports import SMALL, failure_of, faults, scratch  # noqa: F401
from torch_samples import torch

import npuref

PLACES = pytest.mark.parametrize("place", [{"framework": "torch"}, {"device": "cpu"}], ids=["host", "device"])


def ignores_strides(lse, go, **attributes):
    def as_if_dense(x):
        return x.as_strided(x.shape, (x.shape[1], 1))

    return npuref.attention_update(lse, list(map(as_if_dense, go)), **attributes)


def ignores_the_offset(lse, go, **attributes):
    return npuref.attention_update(lse, [x.as_strided(x.shape, x.stride(), 0) for x in go], **attributes)


def uses_an_input_as_scratch(lse, go, **attributes):
    outputs = npuref.attention_update(lse, go, **attributes)
    lse[0].neg_()
    return outputs


def writes_before_its_output(lse, go, out=None, **attributes):
    outputs = npuref.attention_update(lse, go, out=out, **attributes)
    if outputs.output.storage_offset() > 0:
        outputs.output.as_strided([1], [1], outputs.output.storage_offset() - 1).fill_(1)
    return outputs


def accumulates_into_out(lse, go, out=(None, None), **attributes):
    output, lse_m = npuref.attention_update(lse, go, out=(None, out[1]), **attributes)
    return output if out[0] is None else out[0].add_(output), lse_m


@PLACES
@pytest.mark.parametrize(
    ("port", "fault"),
    [
        (ignores_strides, "strides"),
        (ignores_the_offset, "strides"),
        (uses_an_input_as_scratch, "input_changed"),
        (writes_before_its_output, "out_of_bounds"),
        (accumulates_into_out, "out"),
    ],
)
def test_a_breach_is_caught(port, fault, place):
    assert faults(failure_of("AttentionUpdate", port, cases=40, **place)) == {fault}


@PLACES
@pytest.mark.parametrize("op", ["dynamic_mx_quant", "attention_update"])
def test_our_functions_keep_the_contract(op, place):
    assert not npuref.check_port(op, getattr(npuref, op), cases=40, only=SMALL, strict=True, **place).findings


def test_unpacked_fp4_has_guard_zones_too():
    def one_code_too_many(x, out=None, **attributes):
        outputs = npuref.dynamic_mx_quant(x, out=out, **attributes)
        if out is not None:
            codes = out[0].view(np.uint8).reshape(-1)
            np.lib.stride_tricks.as_strided(codes, [codes.size + 2], [1])[-2:] ^= 1
        return outputs

    assert faults(failure_of("DynamicMxQuant", one_code_too_many, only=[SMALL, "dst_type=40"])) == {
        "out_of_bounds"
    }


def test_refusing_strides_is_only_a_warning():
    def dense_only(x, **attributes):
        assert x.is_contiguous()
        return npuref.dynamic_mx_quant(x, **attributes)

    with pytest.warns(npuref.PortWarning, match="stride"):
        assert npuref.check_port("DynamicMxQuant", dense_only, framework="torch", cases=20, only=SMALL)


def caching():
    results = {}

    def port(x, **attributes):
        key = x.shape, x.dtype, tuple(attributes.values())
        return results.setdefault(key, npuref.dynamic_mx_quant(x, **attributes))

    return port


def test_a_failure_that_needs_earlier_calls_replays_on_a_fresh_port(tmp_path):
    assert faults(failure_of("DynamicMxQuant", caching(), shrink_time=2)) == {"state"}
    (saved,) = tmp_path.glob("npuref-failures/*")
    assert failure_of("DynamicMxQuant", caching(), replay=saved).result.verdict == "fail"
    assert npuref.check_port("DynamicMxQuant", npuref.dynamic_mx_quant, replay=saved)


def test_a_dtype_that_torch_cannot_add_is_no_skip():
    def port(x, **attributes):
        y, scale = npuref.dynamic_mx_quant(x, **attributes)
        return torch.cumsum(y, -1) if y.dtype == torch.float8_e5m2 else y, scale

    failure = failure_of("DynamicMxQuant", port, framework="torch", cases=40)
    assert faults(failure) == {"crash"} and "raise npuref.Skip" in str(failure)


def test_a_fault_in_the_ordinary_call_alone_is_caught():
    def port(x, **attributes):
        y, scale = npuref.dynamic_mx_quant(x, **attributes)
        call = (
            x.dtype,
            attributes["axis"],
            attributes["dst_type"],
            attributes["blocksize"],
            x.shape[-1] >= 1024,
        )
        return torch.zeros_like(y) if call == (torch.bfloat16, -1, 36, 32, True) else y, scale

    assert faults(failure_of("DynamicMxQuant", port, framework="torch", only=None, cases=4)) == {"values"}
