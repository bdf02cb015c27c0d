"""torch never gets a wrong graph or a wrong gradient from npuref."""

import subprocess
import sys

import pytest
from samples import as_tuple, each, sample
from torch_samples import raw, torch, torch_sample

import npuref
import npuref.torch

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script", "ignore:There is a performance drop")
ENTRIES = pytest.mark.parametrize("entry", [npuref, torch.ops.npuref], ids=["function", "torch.ops"])


def same(got, expected):
    def described(outputs):
        return [None if x is None else (x.dtype, x.shape, raw(x.detach())) for x in as_tuple(outputs)]

    return described(got) == described(expected)


def needing_grad(inputs):
    return each(lambda x: x.requires_grad_(x.is_floating_point()), inputs)


@ENTRIES
@pytest.mark.parametrize("op", ["attention_worker_combine", "dynamic_mx_quant"])
def test_backward_raises_rather_than_dropping_a_gradient(entry, op):
    inputs, attributes = torch_sample(op)
    expected = getattr(entry, op)(*inputs, **attributes)
    outputs = getattr(entry, op)(*needing_grad(inputs), **attributes)
    assert same(outputs, expected) and type(outputs) is type(expected)
    with pytest.raises(RuntimeError, match=f"{op} has no gradient"):
        as_tuple(outputs)[0].float().sum().backward()
    with torch.no_grad():
        assert not as_tuple(getattr(entry, op)(*inputs, **attributes))[0].requires_grad


@ENTRIES
def test_forward_mode_and_functional_derivatives_raise(entry):
    (x, phi, alpha, bias), _ = torch_sample("mhc_pre")

    def loss(bias):
        return entry.mhc_pre(x, phi, alpha, bias)[1].sum() + bias.sum()

    forward = torch.autograd.forward_ad
    with pytest.raises(RuntimeError, match="no gradient"), forward.dual_level():
        loss(forward.make_dual(bias, torch.ones_like(bias)))
    for derivative in (torch.func.grad, torch.func.jacfwd):
        with pytest.raises(RuntimeError):
            derivative(loss)(bias)


def test_a_watched_call_takes_what_any_other_does():
    (x, weight, lengths), attributes = torch_sample("nsa_compress")
    expected = npuref.nsa_compress(x, weight, lengths, **attributes)
    array = sample("nsa_compress")[0][1]
    x.requires_grad_()
    got = npuref.nsa_compress(
        x, actSeqLen=lengths.tolist(), weight=array, compressBlockSize=4, compressStride=2
    )
    assert got.requires_grad and same(got, expected)
    assert npuref.dynamic_mx_quant(x, dst_type=torch.float8_e5m2).y.dtype == torch.float8_e5m2
    with pytest.raises(ValueError, match="out cannot be used"):
        npuref.nsa_compress(x, weight, lengths, **attributes, out=expected)
    with pytest.raises(TypeError, match="stide"):
        npuref.nsa_compress(x, weight, lengths, stide=2)
    with pytest.raises(ValueError, match="ascend950"):
        npuref.dynamic_mx_quant(x, blocksize=16, soc="ascend950")


def traced_by_make_fx(mode, **options):
    from torch.fx.experimental.proxy_tensor import make_fx

    return lambda function, inputs: make_fx(function, tracing_mode=mode, **options)(*inputs)


def exported(function, inputs):
    module = type("Module", (torch.nn.Module,), {"forward": lambda self, *inputs: function(*inputs)})
    return torch.export.export(module(), tuple(inputs)).module()


def compiled(function, inputs):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")


TRACERS = {
    "make_fx": traced_by_make_fx("real"),
    "symbolic": traced_by_make_fx("symbolic"),
    "pre_dispatch": traced_by_make_fx("real", pre_dispatch=True),
    "export": exported,
    "compile": compiled,
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_of_a_plain_function_holds_the_operator(tracer):
    def function(x, phi, alpha, bias):
        outputs = npuref.mhc_pre(x, phi, alpha, bias=bias, normEps=0.25)
        assert outputs.inv_rms is None
        return npuref.dynamic_mx_quant(outputs.hin, dst_type="e4m3").y, outputs.h_post

    inputs, _ = torch_sample("mhc_pre")
    graph = TRACERS[tracer](function, inputs)
    others = [-x for x in inputs]
    assert same(tuple(graph(*others)), function(*others))


def test_compiling_needs_no_import_of_npuref_torch():
    program = """import torch, npuref
f = torch.compile(lambda x: npuref.dynamic_mx_quant(x, dst_type=36).y, fullgraph=True, backend="eager")
assert f(torch.tensor([[1.0, 256]])).float().tolist() == [[1, 256]]"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_out_under_compile_runs_outside_the_graph():
    (lse, go), _ = torch_sample("attention_update")
    out = torch.zeros_like(go[0])
    torch.compile(lambda: npuref.attention_update(lse, go, out=out), backend="eager")()
    assert same(out, npuref.attention_update(lse, go).output)


@ENTRIES
def test_compiled_forward_runs_when_an_input_needs_grad(entry):
    inputs, _ = torch_sample("dynamic_mx_quant")

    def function(x):
        return tuple(entry.dynamic_mx_quant(x))

    expected = function(*inputs)
    outputs = compiled(function, inputs)(*needing_grad(inputs))
    assert same(outputs, expected)
    with pytest.raises(RuntimeError, match="has no gradient"):
        outputs[0].backward(outputs[0].detach())


def test_vmap_and_meta_tensors():
    (x,), _ = torch_sample("dynamic_mx_quant")
    expected = npuref.dynamic_mx_quant(x, dst_type=36).y
    assert same(
        torch.vmap(lambda row: npuref.dynamic_mx_quant(row, dst_type=36).y.float())(x), expected.float()
    )
    assert npuref.dynamic_mx_quant(x.to("meta")).mxscale.shape == (5, 1, 2)
