import runpy
from pathlib import Path

import numpy as np
import pytest

import npuref


def normal(*shape, dtype=np.float32):
    return np.random.normal(size=shape).astype(dtype)


@pytest.fixture(autouse=True)
def seeded_and_elsewhere(tmp_path, monkeypatch):
    np.random.seed(0)
    monkeypatch.chdir(tmp_path)


def calls_of(op, cases=40, **options):
    """The arguments that a kernel is given. The golden serves as that kernel, and must pass every case."""
    calls = []

    def kernel(*inputs, **attributes):
        calls.append(([x.copy() if isinstance(x, np.ndarray) else x for x in inputs], attributes))
        return op.golden(*inputs, **attributes)

    assert npuref.check_port(op, kernel, cases=cases, **options).json["cases"] == cases
    return calls


def rms_norm(x, gamma, eps):
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + eps) * gamma


def test_the_example_comes_first_and_the_report_says_that_bounds_are_estimated():
    op = npuref.define(rms_norm, normal(4, 64), normal(64), eps=1e-6)
    assert repr(op) == "rms_norm(x: [A, B], gamma: [B], eps)"
    calls = calls_of(op)
    assert calls[0][0][0].shape == (4, 64)
    assert max(x.shape[1] for (x, _), _ in calls) > 4096
    x, gamma = normal(9, 5), normal(5)
    result = npuref.compare(op, rms_norm(x, gamma, 1e-6), x, gamma)
    assert result
    assert "estimated" in result.text
    assert not npuref.compare(op, rms_norm(x, gamma, 1e-6), x, gamma, eps=1e-2)


def test_the_example_for_torch():
    pytest.importorskip("torch")
    runpy.run_path(Path(__file__).parents[2] / "examples/golden/test_rms_norm.py")["test_rms_norm"]()


def test_a_fault_is_shrunk_and_saved(tmp_path):
    op = npuref.define(rms_norm, normal(4, 16), normal(16), eps=1e-6)

    def kernel(x, gamma, eps):
        return rms_norm(x, gamma * (np.arange(len(gamma)) < 32).astype(gamma.dtype), eps)

    with pytest.raises(npuref.PortFailed, match=r"x=float32\[1,33\]"):
        npuref.check_port(op, kernel)
    assert list((tmp_path / "npuref-failures").iterdir())


def test_ties_between_dims_and_attributes_are_learnt():
    def heads(x, table, width):
        return x.reshape(len(x), -1, width) * table

    op = npuref.define(heads, normal(5, 24), normal(3, 8), width=8)
    assert repr(op) == "heads(x: [B, A*C], table: [A, C], width)"
    assert len({attributes["width"] for _, attributes in calls_of(op)}) > 5


def test_indices_stay_valid_and_reach_the_end():
    op = npuref.define(lambda data, index: data[index], normal(50, 4), np.array([3, 7, 7]))
    inputs = [inputs for inputs, _ in calls_of(op)]
    assert all(index.min() >= 0 for _, index in inputs)
    assert any(index.max() == len(data) - 1 > 50 for data, index in inputs)


@pytest.mark.parametrize("adds", [False, True])
def test_indices_repeat_unless_they_would_overwrite_each_other(adds):
    def scatter(x, index, rows):
        x = x.copy()
        np.add.at(x, index, rows) if adds else x.__setitem__(index, rows)
        return x

    calls = calls_of(npuref.define(scatter, normal(40, 4), np.array([9, 2, 30]), normal(3, 4)))
    assert any(len(set(index)) < len(index) for (_, index, _), _ in calls) == adds
    assert max(len(index) for (_, index, _), _ in calls) > 32


def test_offsets_stay_sorted_and_end_at_their_dim():
    def sums(x, offsets, scale):
        return np.stack([part.sum(0) for part in np.split(x, offsets[1:-1])]) * scale[:, None]

    op = npuref.define(sums, normal(20, 8), np.array([0, 5, 5, 20]), normal(3))
    assert repr(op) == "sums(x: [C, B], offsets: [A+1], scale: [A])"
    for (x, offsets, _), _ in calls_of(op):
        assert (offsets[0], offsets[-1]) == (0, len(x))
        assert (np.diff(offsets) >= 0).all()


def test_data_keeps_the_golden_finite():
    calls = calls_of(npuref.define(lambda x: np.log(x), np.abs(normal(30))))
    assert all((x > 0).all() for (x,), _ in calls)
    assert max(x.max() for (x,), _ in calls) > 50


def test_more_examples_and_values_are_all_tried():
    def total(x, bias=None, axis=0):
        return x.astype(np.float64).sum(axis).astype(x.dtype) if bias is None else x.max(axis) + bias

    op = npuref.define(total, normal(4, 6), axis=0).with_values(axis=[1])
    op = op.with_example(normal(2, 3, 5, dtype=np.float16), normal(1, dtype=np.float16))
    seen = {(x.dtype.name, x.ndim, bias is None, named["axis"]) for (x, bias), named in calls_of(op)}
    assert seen == {
        (*kind, axis) for kind in (("float32", 2, True), ("float16", 3, False)) for axis in (0, 1)
    }


def test_an_output_may_be_absent_and_an_attribute_infinite():
    def masked(x, fill, with_sign):
        return np.where(x > 0, x, x.dtype.type(fill)), np.signbit(x) if with_sign else None, -x

    op = npuref.define(masked, normal(30), fill=-np.inf, with_sign=False).with_values(with_sign=[True])
    assert len({x.shape for (x,), _ in calls_of(op)}) > 5


def test_a_result_that_always_cancels_keeps_the_error_of_its_terms():
    op = npuref.define(lambda x: 1 / x - x / (x * x), normal(30))
    x = normal(100) / 1000
    assert npuref.compare(op, 1 / x - x * (1 / np.abs(x)) ** 2, x)
    assert not npuref.compare(op, 1e-4 / x, x)


def test_no_data_saturates_a_golden_that_picks():
    op = npuref.define(lambda x: np.exp(-np.abs(x)).argmax(-1), normal(3, 8))
    npuref.check_port(op, lambda x: np.abs(x).argmin(-1), cases=40, only={"data": "huge"})


def test_tiny_results_are_judged_unless_the_function_is_saturated():
    op = npuref.define(lambda x, scale: np.logaddexp(x, 0) * scale, normal(30), normal(30))
    zeros, ones = np.zeros(100, np.float32), np.ones(100, np.float32)
    assert npuref.compare(op, zeros, -30 * ones, ones)
    assert not npuref.compare(op, zeros, ones, 1e-9 * ones)


def test_a_function_can_mend_the_inputs():
    def solve(a, b):
        return np.linalg.solve(np.linalg.cholesky(a), b)

    op = npuref.define(
        solve, np.eye(3, dtype=np.float32) + np.diag([1, 2, 3]).astype(np.float32), normal(3, 5)
    )
    assert "a keeps its example's values" in repr(op)
    mended = op.with_inputs(lambda a, b: (np.diag(1 + np.abs(a[0])), b))
    assert repr(mended) == "solve(a: [A, A], b: [A, B])"


def test_a_golden_that_raises_gives_no_verdict():
    def golden(x):
        if x.shape == (7,):
            raise IndexError("seven")
        return x + 1

    op = npuref.define(golden, normal(16))
    assert npuref.compare(op, normal(7), normal(7)).verdict == "untested"


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda: npuref.define(rms_norm, normal(4, 8), normal(7), eps=0.1), "the golden raised ValueError"),
        (lambda: npuref.define(lambda x, k, y: x, normal(4), 2, normal(4)), "k is out of place"),
        (lambda: npuref.define(lambda x: x.sort(), normal(4)), "returned no array"),
        (lambda: npuref.define(lambda x, f: x, normal(4), f=len), "functools.partial"),
        (lambda: npuref.define(lambda x: x + normal(*x.shape), normal(40)), "random numbers as an input"),
        (lambda: npuref.define(np.sum, normal(4, 3), axis=0).with_values(axis=[2]), "axis=2"),
        (lambda: npuref.define(np.sum, normal(4, 3), axis=0).with_values(axis=1), "must be a list"),
        (lambda: npuref.define(np.sum, normal(4)).with_intermediates("int8"), "intermediates is int8"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(define, message):
    with pytest.raises(npuref.Error, match=message):
        define()


def test_a_kernel_with_16_bit_steps_is_told_how_to_say_so(tmp_path):
    def gated(x, gate):
        return (x + 1) * gate * gate

    op = npuref.define(gated, *(normal(4, 40).astype(np.float16) for _ in range(2)))
    options = {"cases": 40, "failures": tmp_path, "only": {"data": "normal"}}
    with pytest.raises(npuref.PortFailed, match="with_intermediates"):
        npuref.check_port(op, gated, **options)
    npuref.check_port(op.with_intermediates("float16"), gated, **options)
    with pytest.raises(npuref.PortFailed) as failure:
        npuref.check_port(op, lambda x, gate: -gated(x, gate), **options)
    assert "with_intermediates" not in str(failure.value)
