import enum
import struct

import pytest
from samples import as_tuple
from torch_samples import raw, torch, torch_sample

import npuref
import npuref.torch_npu as torch_npu
from npuref.torch_npu._entries import ENTRIES


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(1)
    yield
    torch_npu.set_soc("any")


def types(outputs):
    return [y if y is None else (y.dtype, list(y.shape)) for y in as_tuple(outputs)]


def test_dtype_numbers_and_mx_layouts():
    x = torch.tensor([[6.0, 1, -2, 0.5]], dtype=torch.bfloat16).npu()
    assert torch_npu.npu_dynamic_mx_quant is torch.ops.npu.npu_dynamic_mx_quant
    assert (torch_npu.float8_e4m3fn, torch_npu.float8_e8m0fnu, torch_npu.float4_e1m2fn_x2) == (292, 293, 297)
    y, scale = torch_npu.npu_dynamic_mx_quant(x)
    assert (y.dtype, y.tolist(), scale.dtype, scale.tolist()) == (
        torch.uint8,
        [[0x27, 0x1C]],
        torch.uint8,
        [[[127, 0]]],
    )
    assert torch_npu.npu_dynamic_mx_quant(x, dst_type=torch_npu.float4_e1m2fn_x2)[0].tolist() == [
        [0x16, 0x0A]
    ]
    for dtype in (torch.float8_e4m3fn, torch_npu.float8_e4m3fn):
        for algorithm in (None, enum.IntEnum("Algorithm", "OCP", start=0).OCP):
            y, _ = torch_npu.npu_dynamic_mx_quant(x, dst_type=dtype, scale_alg=algorithm)
            assert (y.dtype, y.float().tolist()) == (torch.float8_e4m3fn, [[384, 64, -128, 32]])


@pytest.mark.parametrize(
    ("width", "keywords", "message"),
    [
        (3, {}, "even for FP4"),
        (64, {"block_size": 16}, "blocksize is 16"),
        (64, {"dst_type": 36}, "dst_type is 36"),
    ],
)
def test_what_the_chip_refuses_is_a_runtime_error(width, keywords, message):
    with pytest.raises(RuntimeError, match=f"npu_dynamic_mx_quant: .*{message}"):
        torch_npu.npu_dynamic_mx_quant(torch.ones(2, width, dtype=torch.bfloat16), **keywords)


def test_the_chip_can_be_chosen():
    lse, go = [torch.zeros(2)] * 17, [torch.ones(2, 8)] * 17
    assert torch_npu.npu_attention_update(lse, go, 0)[1] is None
    torch_npu.set_soc("Ascend950")
    with pytest.raises(RuntimeError, match="ascend950"):
        torch_npu.npu_attention_update(lse, go, 0)


def test_shards_may_be_packed():
    lse, go = torch.randn(3, 5), torch.randn(3, 5, 8)
    expected = npuref.attention_update(lse, go, update_type=1)
    assert list(map(raw, torch_npu.npu_attention_update([lse], [go], 1))) == list(map(raw, expected))


def test_mhc_pre_returns_what_torch_npu_does():
    (x, phi, alpha, bias), _ = torch_sample("mhc_pre")
    outputs = torch_npu.npu_mhc_pre(x, phi[:8], alpha[:2], bias[:8])
    assert types(outputs) == [
        (torch.bfloat16, [5, 64]),
        (torch.float32, [5, 4]),
        (torch.float32, [1]),
        None,
        None,
        None,
    ]
    expected = npuref.mhc_pre(x, phi, alpha, bias, op_impl_mode=1).h_res
    assert raw(torch_npu.npu_mhc_pre(x, phi, alpha, bias, inner_precise=1)[2]) == raw(expected)
    with pytest.raises(RuntimeError, match="token count is 0"):
        torch_npu.npu_mhc_pre(x[:0], phi, alpha, bias)


def test_rstd_comes_with_an_x_that_needs_grad_but_no_gradient_does():
    x, gamma = torch.full((2, 64), 4.0).half(), torch.ones(64)
    assert torch_npu.npu_rms_norm_dynamic_mx_quant(x, gamma)[2].shape == (0,)
    rstd = torch_npu.npu_rms_norm_dynamic_mx_quant(x.requires_grad_(), gamma, epsilon=0)[2]
    assert rstd.tolist() == [[0.25], [0.25]]
    assert torch_npu.npu_rms_norm_dynamic_mx_quant(x * 0, gamma)[2].tolist() == [[1000], [1000]]
    with pytest.raises(RuntimeError, match="^npu_rms_norm_dynamic_mx_quant has no gradient"):
        rstd.sum().backward()


def test_what_is_lacking_is_named():
    assert not hasattr(torch_npu, "npu_fusion_attention")
    with pytest.raises(AttributeError, match="has no torch_npu.npu_fusion_attention"):
        torch_npu.npu_fusion_attention()
    with pytest.raises(AttributeError, match="has no torch.npu.NPUGraph"):
        torch.npu.NPUGraph()


def test_moving_copies_once():
    original = torch.zeros(2)
    moved = original.npu().add_(1)
    assert moved.is_cpu and moved.npu() is moved and not original.any()


def worker_call(window):
    """Two micro-batches of 3 rows, with 2 routed experts and tokens of 8."""
    holder = torch_npu._afd.create_schedule_context_holder(
        1, 1, 2, 3, 3, 4, 512, 512, attention_window=window.data_ptr(), attention_window_size=len(window)
    )
    return holder.get_schedule_context_tensor(), torch.rand(3, 2), torch.tensor([4], dtype=torch.int32), 8


def test_the_worker_reads_and_updates_its_window():
    window = torch.ones(1024, dtype=torch.uint8).npu()
    arguments = context, scales, _, _ = worker_call(window)
    flags, tokens = (
        window[:72].view(torch.int32).view(2, 3, 3),
        window[512:800].view(torch.half).view(2, 3, 3, 8),
    )
    tokens.normal_()
    with pytest.raises(RuntimeError, match="not_ready"):
        torch_npu.npu_attention_worker_combine(*arguments, need_schedule=1)
    flags.fill_(1)
    y, layer = torch_npu.npu_attention_worker_combine(*arguments, need_schedule=1)
    torch.testing.assert_close(y, ((tokens[0, :, :2] * scales[..., None]).sum(1) + tokens[0, :, 2]).half())
    assert (layer.item(), context[288].item(), flags.sum((1, 2)).tolist()) == (5, 0, [0, 9])


def test_the_worker_follows_only_known_addresses():
    window, unknown = torch.zeros(1024, dtype=torch.uint8).npu(), torch.zeros(1024, dtype=torch.uint8)
    context, *rest = worker_call(window)

    def read_from(address):
        context[272:280] = torch.tensor(struct.unpack("8b", struct.pack("<Q", address)))
        return torch_npu.npu_attention_worker_combine(context, *rest)

    for address in (0, unknown.data_ptr(), window.data_ptr() + 1000):
        with pytest.raises(RuntimeError, match="token_data_buf must hold.*register_memory"):
            read_from(address)
    address = torch_npu.register_memory(unknown).data_ptr()
    assert not read_from(address)[0].any()
    del unknown
    with pytest.raises(RuntimeError, match="no live tensor"):
        read_from(address)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_the_torch_npu_convention_passes_our_kernels(entry):
    options = {"convention": "torch_npu", "device": "npu", "cases": 20, "only": "size=..20000"}
    result = npuref.check_port(entry.op, getattr(torch_npu, entry.name), **options)
    assert result.json["cases"] == 20 and not result.findings


def test_the_torch_npu_convention_catches_a_fault():
    def scales_are_zero(*arguments, **keywords):
        y, scale = torch_npu.npu_dynamic_mx_quant(*arguments, **keywords)
        return y, scale * 0

    with pytest.raises(npuref.PortFailed, match="mxscale"):
        npuref.check_port("DynamicMxQuant", scales_are_zero, convention="torch_npu", cases=3, shrink_time=0)


def dequantised(dst_type, x):
    y, scale = torch_npu.npu_dynamic_mx_quant(x, dst_type=dst_type)
    return y, scale, torch_npu.npu_anti_mx_quant(y, scale, src_type=dst_type, dst_type=torch.float32)


@pytest.mark.parametrize("dst_type", ["float8_e5m2", "float4_e2m1fn_x2", "float4_e1m2fn_x2"])
def test_values_that_fit_survive_quantising(dst_type):
    x = (torch.tensor([4, -3, 2, -0.0]).repeat(2, 16) * torch.tensor([[2**-9], [8]])).bfloat16()
    assert raw(dequantised(getattr(torch_npu, dst_type), x)[2]) == raw(x.float())


@pytest.mark.parametrize("dst_type", ["float8_e4m3fn", "float4_e2m1fn_x2"])
def test_mx_matmul(dst_type):
    number = getattr(torch_npu, dst_type)
    x, x_scale, exact_x = dequantised(number, torch.randn(2, 5, 96).bfloat16())
    w, w_scale, exact_w = dequantised(number, torch.randn(6, 96).bfloat16())
    bias = torch.randn(6)
    e8m0 = {"scale_dtype": torch_npu.float8_e8m0fnu, "pertoken_scale_dtype": torch_npu.float8_e8m0fnu}
    told = {
        "pertoken_scale": x_scale,
        "bias": bias,
        "x1_dtype": number,
        "x2_dtype": number,
        "output_dtype": torch.float32,
    }
    y = torch_npu.npu_quant_matmul(x, w.T, w_scale.transpose(0, 1), group_sizes=[1, 1, 32], **told, **e8m0)
    torch.testing.assert_close(y, (exact_x.double() @ exact_w.double().T + bias).float())
    with pytest.raises(RuntimeError, match="only the MX form.*scale is uint8.*group_sizes is"):
        torch_npu.npu_quant_matmul(x, w.T, w_scale.transpose(0, 1), group_sizes=[1, 128, 128], **told)


def test_fp4_may_be_paired_along_m_and_n():
    def paired_along_the_last_dim(values):
        return torch_npu.npu_dynamic_mx_quant(values.bfloat16(), axis=0)

    x, w = (torch.tensor([6.0, -1, 0.5, 3])[torch.randint(4, (64, n))] for n in (4, 6))
    (x_codes, x_scale), (w_codes, w_scale) = map(paired_along_the_last_dim, (x, w))
    types = {
        "x1_dtype": 296,
        "x2_dtype": 296,
        "scale_dtype": 293,
        "pertoken_scale_dtype": 293,
        "output_dtype": 6,
    }
    y = torch_npu.npu_quant_matmul(
        x_codes.T, w_codes, w_scale, pertoken_scale=x_scale.transpose(0, 1), **types
    )
    assert torch.equal(y, x.T @ w)


def test_hc_operators():
    (x, phi, alpha, bias), _ = torch_sample("mhc_pre")
    expected = npuref.mhc_pre(x, phi, alpha, bias, op_impl_mode=1, out_flag=1, norm_eps=0.5, hc_eps=0.25)
    wanted = expected.hin, expected.h_post, npuref.mhc_sinkhorn(expected.h_res, eps=0.25, num_iters=3)[0]
    options = {"hc_sinkhorn_iters": 3, "norm_eps": 0.5, "hc_eps": 0.25}
    for outputs in (
        torch.ops._C_ascend.npu_hc_pre_v2(x, phi, alpha, bias, 4, 3, 0.5, 0.25),
        torch.ops.custom.npu_hc_pre(x, phi, alpha, bias, **options),
    ):
        assert list(map(raw, outputs)) == list(map(raw, wanted))
    first_stream = torch.eye(4)[0].expand(5, 4)
    y, post, comb, pre = torch.ops._C_ascend.npu_hc_pre_v3(x, phi, alpha, bias, first_stream, **options)
    assert torch.equal(y, x[:, 0]) and torch.equal(pre, expected.h_pre)
    mixed = post[..., None] * y[:, None] + torch.einsum("tij,tid->tjd", comb, x.float())
    torch.testing.assert_close(torch.ops._C_ascend.npu_hc_post(y, x, post, comb), mixed.bfloat16())


def sample_calls():
    """One call of every schema."""
    (x, phi, alpha, bias), _ = torch_sample("mhc_pre")
    hin, post, res, inv_rms, mix, pre = npuref.mhc_pre(x, phi, alpha, bias, out_flag=1)
    tokens, weight = torch.randn(40, 2, 16).half(), torch.randn(16, 2).half()
    y, scale = torch_npu.npu_dynamic_mx_quant(hin, dst_type=torch.float8_e4m3fn)
    window = torch.zeros(1024, dtype=torch.uint8).npu()
    yield "npu::npu_dynamic_mx_quant", (hin,), {}
    yield "npu::npu_attention_update", ([inv_rms] * 2, [hin] * 2, 1), {}
    yield "npu::npu_mhc_pre", (x, phi, alpha, bias), {"out_flag": 1}
    yield "npu::npu_nsa_compress", (tokens, weight, 16, 16), {"actual_seq_len": [40]}
    yield "npu::npu_attention_worker_combine", worker_call(window), {}
    yield "npu::npu_mhc_post", (x, res, hin, post), {}
    yield "npu::npu_mhc_sinkhorn", (res,), {"num_iters": 2, "out_flag": 1}
    yield "npu::npu_anti_mx_quant", (y.view(torch.uint8)[:, :32], scale), {"src_type": 296}
    yield "npu::npu_rms_norm_dynamic_mx_quant", (hin, hin[0]), {}
    yield "npu::npu_nsa_compress_grad", (tokens[:2], tokens, weight, 16, 16), {"actual_seq_len": [40]}
    yield "npu::npu_mhc_pre_backward", (x, phi, alpha, hin, post, res, inv_rms, mix, pre, post), {}
    fp4 = {
        "x1_dtype": 296,
        "x2_dtype": 296,
        "pertoken_scale": scale,
        "pertoken_scale_dtype": 293,
        "scale_dtype": 293,
    }
    codes = y.view(torch.uint8)[:, :32].contiguous()
    yield "npu::npu_quant_matmul", (codes, codes.T, scale.transpose(0, 1)), fp4 | {"output_dtype": 15}
    yield "_C_ascend::npu_hc_pre_v2", (x, phi, alpha, bias, 4, 2, 1e-6, 1e-6), {}
    yield "_C_ascend::npu_hc_pre_v3", (x, phi, alpha, bias, pre), {}
    yield "custom::npu_hc_pre", (x, phi, alpha, bias), {}
    yield "_C_ascend::npu_hc_post", (hin, x, post, res), {}
    yield "custom::npu_hc_post", (hin, x, post, res), {}


def test_opcheck_of_every_schema():
    checked = set()
    for name, arguments, keywords in sample_calls():
        namespace, function = name.split("::")
        torch.library.opcheck(getattr(getattr(torch.ops, namespace), function), arguments, keywords)
        checked.add(name)
    assert checked == {name for name in torch._C._dispatch_get_all_op_names() if "::npu_" in name}


def test_an_fp4_linear_layer_compiles_once_for_any_batch():
    w, w_scale = torch_npu.npu_dynamic_mx_quant(torch.randn(6, 128).bfloat16())
    types = {
        "x1_dtype": 296,
        "x2_dtype": 296,
        "scale_dtype": 293,
        "pertoken_scale_dtype": 293,
        "output_dtype": torch.half,
    }

    def linear(x):
        x, scale = torch_npu.npu_dynamic_mx_quant(x, dst_type=torch_npu.float4_e2m1fn_x2)
        return torch_npu.npu_quant_matmul(x, w.T, w_scale.transpose(0, 1), pertoken_scale=scale, **types)

    compiled = torch.compile(linear, fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in (5, 9):
            x = torch.randn(rows, 128).bfloat16()
            torch._dynamo.mark_dynamic(x, 0)
            assert torch.equal(compiled(x), linear(x))


def test_an_output_that_is_none_compiles():
    def merge(lse, go):
        return torch_npu.npu_attention_update([lse.npu()], [go], 0)[0] * 2

    go = torch.randn(5, 8)
    assert torch.equal(torch.compile(merge, fullgraph=True, backend="aot_eager")(torch.zeros(5), go), go * 2)
