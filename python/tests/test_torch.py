import numpy as np
import pytest
from samples import OPERATORS, as_tuple, each, normal, sample
from test_ttk_plugin import golden
from torch_samples import raw, to_torch, torch, torch_sample

import npuref
import npuref.torch


def strided(x):
    return torch.stack([x, x], dim=-1)[..., 1]


@pytest.mark.parametrize("op", OPERATORS)
@pytest.mark.parametrize("layout", [torch.clone, strided])
def test_tensors_give_what_arrays_do(op, layout):
    inputs, attributes = sample(op)
    expected = as_tuple(getattr(npuref, op)(*inputs, **attributes))
    tensors = each(layout, each(to_torch, inputs))
    outputs = as_tuple(getattr(npuref, op)(*tensors, **attributes))
    op_outputs = as_tuple(getattr(torch.ops.npuref, op)(*tensors, **attributes))
    for array, tensor, op_tensor in zip(expected, outputs, op_outputs, strict=True):
        if array is None:
            assert tensor is None and op_tensor.shape == (0,)
        else:
            assert (tensor.dtype, tensor.shape) == (to_torch(array).dtype, array.shape)
            assert raw(tensor) == raw(op_tensor) == array.tobytes()


def test_fp4_layouts():
    even = npuref.dynamic_mx_quant(torch.tensor([[6.0, 1, -2, 0.5]]), dst_type=torch.float4_e2m1fn_x2).y
    assert (even.dtype, even.view(torch.uint8).tolist()) == (torch.float4_e2m1fn_x2, [[0x27, 0x1C]])
    odd = npuref.dynamic_mx_quant(torch.tensor([[6.0, 1, -2]])).y
    assert (odd.dtype, odd.tolist()) == (torch.uint8, [0x27, 0x0C])


def test_unusual_tensors():
    x = to_torch(normal(1, 1))
    expected = raw(npuref.dynamic_mx_quant(x, dst_type=36).y)
    for same in [torch.complex(x, -x).conj().imag, torch.nn.Parameter(x)]:
        assert raw(npuref.dynamic_mx_quant(same, dst_type=36).y) == expected
    with torch.device("meta"):
        assert raw(npuref.dynamic_mx_quant(x, dst_type=36).y) == expected
    assert npuref.dynamic_mx_quant(torch.empty(0, 32)).mxscale.shape == (0, 1, 2)


class OnDevice(torch.Tensor):
    """Claims to be on another device."""

    is_cpu, device = False, torch.device("meta")

    def data_ptr(self):
        raise AssertionError("device memory was touched")

    def cpu(self):
        return self.as_subclass(torch.Tensor)


def test_device_tensors_go_by_way_of_the_host():
    (x,), _ = torch_sample("dynamic_mx_quant")
    assert npuref.dynamic_mx_quant(x.as_subclass(OnDevice)).y.is_meta
    outputs = [y.as_subclass(OnDevice) for y in npuref.dynamic_mx_quant(x)]
    assert npuref.compare("DynamicMxQuant", outputs, x.as_subclass(OnDevice))
    with pytest.raises(ValueError, match="on the CPU"):
        npuref.dynamic_mx_quant(x, out=outputs)


def test_out_is_seen_by_autograd():
    inputs, _ = torch_sample("attention_update")
    out = strided(torch.zeros(5, 64, dtype=torch.bfloat16))
    loss = (out * torch.ones(1, requires_grad=True)).sum()
    assert npuref.attention_update(*inputs, out=out).output is out
    assert torch.equal(out, npuref.attention_update(*inputs).output)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("op", OPERATORS)
def test_opcheck(op):
    inputs, attributes = torch_sample(op)
    torch.library.opcheck(getattr(torch.ops.npuref, op), tuple(inputs), attributes)


@pytest.mark.parametrize(
    ("op", "changes"),
    [
        *((op, {}) for op in OPERATORS),
        ("dynamic_mx_quant", {"dst_type": 40}),
        ("dynamic_mx_quant", {"dst_type": 41, "axis": 0}),
        ("mhc_pre", {"out_flag": 1}),
    ],
)
def test_twelve_shapes_compile_once(op, changes):
    attributes = sample(op)[1] | changes

    def function(*inputs):
        return as_tuple(getattr(torch.ops.npuref, op)(*inputs, **attributes))

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for step in range(12):
            inputs, _ = torch_sample(op, 7 + 2 * step, 34 + 18 * step)
            for got, expected in zip(compiled(*inputs), function(*inputs), strict=True):
                assert (got.dtype, got.shape, raw(got)) == (expected.dtype, expected.shape, raw(expected))


@pytest.mark.parametrize("width", [6, 7])
@pytest.mark.parametrize("dst_type", [35, 40, 41])
def test_fake_outputs_are_laid_out_as_real_ones(width, dst_type):
    x = torch.ones(3, width)
    real, fake = (torch.ops.npuref.dynamic_mx_quant(value, dst_type=dst_type) for value in (x, x.to("meta")))
    assert [(y.dtype, y.shape) for y in real] == [(y.dtype, y.shape) for y in fake]


def test_pt_dumps_are_compared_but_never_executed(tmp_path):
    (x,), attributes = torch_sample("dynamic_mx_quant")
    y, mxscale = npuref.dynamic_mx_quant(x, **attributes)
    dumps = {
        "x": x,
        "y": y,
        "scale": {"ttk_raw_bytes": mxscale.view(torch.uint8).flatten(), "ttk_shape": [5, 1, 2]},
        "code": np.ones(1),
    }
    for name, value in dumps.items():
        torch.save(value, tmp_path / f"{name}.pt")
    assert npuref.compare(
        "DynamicMxQuant", [tmp_path / "y.pt", tmp_path / "scale.pt"], tmp_path / "x.pt", **attributes
    )
    for got in [{"y": y, "mxscale": mxscale}, (y, mxscale)]:
        torch.save(got, tmp_path / "all.pt")
        assert npuref.compare("DynamicMxQuant", tmp_path / "all.pt", x, **attributes)
    torch.save({"step": 3, "x": x}, tmp_path / "dict.pt")
    assert npuref.compare("DynamicMxQuant", (y, mxscale), tmp_path / "dict.pt", **attributes)
    with pytest.raises(ValueError, match="y: .*code.pt"):
        npuref.compare("DynamicMxQuant", [tmp_path / "code.pt", mxscale], x)


@pytest.mark.parametrize("op", OPERATORS)
def test_check_port_with_tensors(op):
    assert npuref.check_port(
        op, getattr(torch.ops.npuref, op), device="cpu", cases=12, only="size=..20000", failures=""
    )


def test_aclnn_goldens_take_the_apis_parameters():
    inputs, _ = torch_sample("mhc_pre")
    expected = npuref.mhc_pre(*inputs, norm_eps=0.5, hc_eps=0.25, out_flag=1, backend="reference")
    outputs = golden("aclnnMhcPre")(*inputs, None, 0.5, 0.25, *expected, testcase_name="case")
    assert all(torch.equal(a, b) for a, b in zip(outputs, expected, strict=True))

    (x, weight, lengths), attributes = torch_sample("nsa_compress")
    expected = npuref.nsa_compress(x, weight, lengths, **attributes, backend="reference")
    assert torch.equal(
        golden("aclnnNsaCompress")(x, weight, lengths.tolist(), "TND", 4, 2, 0, expected)[0], expected
    )


@pytest.mark.parametrize("dst_type", ["float8_e4m3fn", "float4_e2m1"])
def test_large_outputs_keep_their_values_while_memory_is_recycled(dst_type):
    rows = to_torch(normal(2, 4096, dtype="bfloat16"))
    outputs = [npuref.dynamic_mx_quant(row.repeat(8192, 1), dst_type=dst_type).y for row in [*rows, *rows]]
    for row, y in zip([*rows, *rows], outputs, strict=True):
        small = npuref.dynamic_mx_quant(row[None], dst_type=dst_type).y
        assert (y.dtype, y.shape) == (small.dtype, (8192, small.shape[1]))
        assert raw(y[0]) == raw(y[-1]) == raw(small)
