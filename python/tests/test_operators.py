import inspect
import multiprocessing
import pickle
import pydoc
import re
import signal
import sys
import threading
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from samples import BF16, OPERATORS, as_tuple, contents, each, normal, sample

import npuref
from npuref import _core, _libraries


def strided(x):
    return np.repeat(x, 2, axis=-1)[..., ::2]


def reversed_twice(x):
    return x[::-1].copy()[::-1]


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def unaligned(x):
    return np.frombuffer(bytearray(b"." + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def big_endian(x):
    return x if x.dtype == BF16 else x.astype(x.dtype.newbyteorder(">"))


def test_quantises_to_known_values():
    x = np.array([[0, 8, 64, 512]], BF16)
    y, mxscale = npuref.dynamic_mx_quant(x, dst_type=ml_dtypes.float8_e4m3fn)
    assert (y.dtype, y.astype(float).tolist()) == (ml_dtypes.float8_e4m3fn, [[0, 4, 32, 256]])
    assert (mxscale.dtype, mxscale.astype(float)[0, 0, 0]) == (ml_dtypes.float8_e8m0fnu, 2)


def test_fp4_layouts():
    x = np.array([[6, 1, -2]], np.float32)
    e2m1 = npuref.dynamic_mx_quant(x).y
    assert (e2m1.dtype, e2m1.astype(float).tolist()) == (ml_dtypes.float4_e2m1fn, [[6, 1, -2]])
    e1m2 = npuref.dynamic_mx_quant(x, dst_type="float4_e1m2").y
    assert (e1m2.dtype, e1m2.tolist()) == (np.uint8, [0x16, 0x0A])


def test_packed_bytes_are_an_input_of_their_type():
    y, mxscale = npuref.dynamic_mx_quant(np.array([[6, 1, -2, 3]], np.float32), dst_type="float4_e1m2")
    assert npuref.anti_mx_quant(npuref.Packed(y, "float4_e1m2", (1, 4)), mxscale).tolist() == [[6, 1, -2, 3]]
    with pytest.raises(ValueError, match="AntiMxQuant: x: "):
        npuref.anti_mx_quant(npuref.Packed(y, "float4_e1m2", (1, 6)), mxscale)


@pytest.mark.parametrize("op", OPERATORS)
@pytest.mark.parametrize(
    "layout", [strided, reversed_twice, np.asfortranarray, read_only, unaligned, big_endian]
)
def test_layout_does_not_matter(op, layout):
    inputs, attributes = sample(op)
    function = getattr(npuref, op)
    assert contents(function(*each(layout, inputs), **attributes)) == contents(
        function(*inputs, **attributes)
    )


@pytest.mark.parametrize("op", OPERATORS)
@pytest.mark.parametrize("layout", [np.copy, strided, unaligned])
@pytest.mark.parametrize("backend", ["kernels", "reference"])
def test_out(op, layout, backend):
    inputs, attributes = sample(op)
    if op == "dynamic_mx_quant":
        attributes = {"dst_type": "float4_e2m1"}
    expected = as_tuple(getattr(npuref, op)(*inputs, **attributes, backend=backend))
    out = [None if x is None else layout(np.zeros_like(x)) for x in expected]
    returned = as_tuple(getattr(npuref, op)(*inputs, **attributes, backend=backend, out=out))
    assert all(a is b for a, b in zip(returned, out, strict=True))
    assert contents(returned) == contents(expected)


def test_a_large_transposed_input():
    x = normal(3, 1001, 333, dtype=BF16).transpose(2, 0, 1)
    assert contents(npuref.dynamic_mx_quant(x)) == contents(npuref.dynamic_mx_quant(x.copy()))


def test_bad_out_is_refused():
    x = normal(2, 32)
    y = np.zeros((2, 32), ml_dtypes.float4_e2m1fn)
    repeating = np.lib.stride_tricks.as_strided(y, strides=(0, 1))
    for out, message in [
        (read_only(y), "read-only"),
        (y[:1], "it must be"),
        (repeating, "stride of 0"),
        ([y] * 3, "out has 3"),
        ([[0]], "NumPy array"),
    ]:
        with pytest.raises(ValueError, match=message):
            npuref.dynamic_mx_quant(x, out=out)


def test_outputs_may_interleave_but_not_overlap():
    (lse, go), _ = sample("attention_update")
    go = [x.astype(np.float32) for x in go]
    expected = npuref.attention_update(lse, go, update_type=1)
    both = np.zeros((5, 65), np.float32)
    assert contents(
        npuref.attention_update(lse, go, update_type=1, out=(both[:, 1:], both[:, 0]))
    ) == contents(expected)
    dense = np.zeros((5, 64), np.float32)
    sliding = np.lib.stride_tricks.as_strided(dense, strides=(8, 4))
    for out in [(dense, dense[:, 0]), (dense, dense[0, :5]), (both[::-1, 1:], both[:, 64]), (sliding, None)]:
        with pytest.raises(ValueError, match="overlaps"):
            npuref.attention_update(lse, go, update_type=1, out=out)
    assert not dense.any()


def test_bare_numbers_lose_no_more_than_float32_does():
    tiny = [[1e-9] * 32]
    assert contents(npuref.dynamic_mx_quant(tiny, dst_type=36)) == contents(
        npuref.dynamic_mx_quant(np.array(tiny, np.float32), dst_type=36)
    )
    with pytest.raises(ValueError, match="x: its values must be"):
        npuref.dynamic_mx_quant([1e300])
    window = {"compress_block_size": 1, "compress_stride": 1}
    assert npuref.nsa_compress([[[1.5]]], [[2]], [1], **window).tolist() == [[[3]]]
    with pytest.raises(ValueError, match="input: its values must be float16 or bfloat16 exactly"):
        npuref.nsa_compress([[[1e-9]]], [[2]], [1], **window)
    rows = [normal(1, 4, dtype=BF16)]
    assert npuref.nsa_compress(rows, [np.ones(1, BF16)], [1], **window).dtype == BF16


def test_soc_chooses_the_chips_result_and_enforces_its_limits():
    (x, phi, alpha, bias), _ = sample("mhc_pre", width=128)
    h_post = {
        soc: npuref.mhc_pre(x, phi[:8], alpha[:2], bias[:8], hc_eps=0.5, soc=soc).h_post
        for soc in ("ascend950", "ascend910b")
    }
    np.testing.assert_allclose(h_post["ascend950"] - h_post["ascend910b"], 0.5, atol=1e-6)
    npuref.dynamic_mx_quant(x, blocksize=16)
    with pytest.raises(ValueError, match="DynamicMxQuant: .*ascend950.*blocksize"):
        npuref.dynamic_mx_quant(x, blocksize=16, soc="ascend950")


@pytest.mark.parametrize("work", ["run", "compare"])
def test_a_signal_ends_long_work(work):
    # Minutes of arithmetic on little memory.
    inputs = np.ones((1 << 17, 1, 16), BF16), np.ones((1 << 16, 1), BF16), [1 << 17]
    window = {"compress_block_size": 1 << 16, "compress_stride": 1}
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            if work == "run":
                npuref.nsa_compress(*inputs, **window, backend="reference")
            npuref.compare("NsaCompress", np.ones(((1 << 16) + 1, 1, 16), BF16), *inputs, **window)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.process_time() - start < 15


def test_dense_arrays_are_not_copied():
    def high_water_mark():
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024

    lse, go, out = (np.ones(shape, np.float32) for shape in [4096, (4096, 8192), (4096, 8192)])
    before = high_water_mark()
    npuref.attention_update([lse], [go], out=out)
    assert high_water_mark() - before < go.nbytes / 2


def test_unproduced_outputs_are_none():
    inputs, _ = sample("mhc_pre")
    assert [x is None for x in npuref.mhc_pre(*inputs)] == [False] * 3 + [True] * 3
    assert npuref.mhc_pre(*inputs, out_flag=True).inv_rms.shape == (5,)


def test_other_spellings_and_plain_lists():
    (x, weight, lengths), attributes = sample("nsa_compress")
    expected = npuref.nsa_compress(x, weight, lengths, **attributes)
    got = npuref.nsa_compress(
        x, weight, actSeqLenOptional=lengths.tolist(), compressBlockSize=np.int32(4), compressStride=2
    )
    assert contents(got) == contents(expected)
    with pytest.raises(ValueError, match="must be int64"):
        npuref.nsa_compress(x, weight, [5.5, 15], **attributes)
    with pytest.raises(TypeError, match="stide"):
        npuref.nsa_compress(x, weight, lengths, compressBlockSize=4, stide=2)


@pytest.mark.parametrize(
    ("x", "keywords", "message"),
    [
        (normal(4), {"blocksize": 0}, "DynamicMxQuant: blocksize is 0"),
        (normal(4), {"blocksize": 1 << 70}, "64-bit integer"),
        (normal(4), {"axis": 0.5}, "axis is '0.5'"),
        (normal(4), {"dst_type": "fp5"}, "dst_type is 'fp5'"),
        (normal(4), {"backend": "npu"}, "kernels or reference"),
        (np.zeros(4), {}, "x is float64"),
        (np.zeros(4, complex), {}, "x: .complex128. is not a dtype"),
        (None, {}, "x is missing"),
        (object(), {}, "must be an array"),
    ],
)
def test_invalid_input_raises_value_error(x, keywords, message):
    with pytest.raises(ValueError, match=message):
        npuref.dynamic_mx_quant(x, **keywords)


def test_not_ready_is_told_apart():
    inputs, attributes = sample("attention_worker_combine")
    inputs[4][1, 2, 3] = 0
    with pytest.raises(npuref.NotReady, match="row 2, slot 3"):
        npuref.attention_worker_combine(*inputs, **attributes)


def test_infer():
    inferred = npuref.infer("DynamicMxQuant", "bf16[8,-1,128]", dstType="e4m3", blocksize=16)
    assert inferred.outputs == {
        "y": ((8, -1, 128), "float8_e4m3fn"),
        "mxscale": ((8, -1, 4, 2), "float8_e8m0"),
    }
    assert "blocksize" in inferred.device_limits[0]
    assert list(npuref.infer(npuref.attention_update, *sample("attention_update")[0]).outputs) == ["output"]


def test_the_gil_is_released():
    x = np.ones((2048, 2048), np.float32)
    npuref.dynamic_mx_quant(x[:1], dst_type=36)
    finished = []
    worker = threading.Thread(
        target=lambda: finished.append(npuref.dynamic_mx_quant(x, dst_type=36, backend="reference"))
    )
    interval = sys.getswitchinterval()
    # With no forced switches, this thread runs again only once the worker lets go.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        ran_meanwhile = not finished
    finally:
        sys.setswitchinterval(interval)
    worker.join()
    assert ran_meanwhile and finished


def quantise_large():
    return contents(npuref.dynamic_mx_quant(normal(512, 2048)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_fork():
    npuref.set_num_threads(3)
    expected = quantise_large()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(quantise_large).get(timeout=60) == expected
    assert npuref.get_num_threads() == 3
    npuref.set_num_threads(0)


@pytest.mark.parametrize("op", _core.operators(), ids=lambda op: op.name)
def test_every_operator_in_the_registry_has_a_documented_function(op):
    function = getattr(npuref, op.function)
    names = [spec.name for spec in op.inputs + op.attributes]
    assert list(inspect.signature(function).parameters)[: len(names) + 1] == [*names, "out"]
    assert op.function in npuref.__all__ and op.summary in pydoc.render_doc(function)
    assert pickle.loads(pickle.dumps(function)) is function


def test_help_shows_defaults():
    assert "mhc_pre(x, phi, alpha, bias, gamma=None, *, out_flag=0, norm_eps=1e-06" in pydoc.plain(
        pydoc.render_doc(npuref.mhc_pre)
    ).replace("(\n    ", "(").replace("\n   ", "")


def test_an_operand_is_given_once():
    x = normal(4)
    for inputs, keywords in [([x, x], {}), ([x], {"x": x}), ([x], {"dst_type": 36, "dstType": 35})]:
        with pytest.raises(TypeError, match="2 are given|given twice"):
            npuref.dynamic_mx_quant(*inputs, **keywords)


def test_a_missing_library_is_named_with_its_package():
    message = _libraries.explain("libhwy.so.1: cannot open shared object file: No such file or directory")
    assert "libhwy.so.1" in message and "apt-get install libhwy-dev" in message


def test_a_large_output_is_an_ordinary_array_whose_memory_is_reused():
    x = np.tile(normal(1, 4096, dtype=BF16), (4096, 1))
    y = npuref.dynamic_mx_quant(x, dst_type="e4m3").y
    small = npuref.dynamic_mx_quant(x[:1], dst_type="e4m3").y
    assert (y.dtype, y.shape, y.flags.writeable) == (small.dtype, x.shape, True)
    last_row, address = y[-1], y.ctypes.data
    del y
    other = npuref.dynamic_mx_quant(-x, dst_type="e4m3").y
    assert last_row.tobytes() == small.tobytes() != other[-1].tobytes()
    del last_row
    assert npuref.dynamic_mx_quant(x, dst_type="e4m3").y.ctypes.data == address
