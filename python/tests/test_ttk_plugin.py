import ast
import runpy

import numpy as np
import pytest
from samples import BF16, as_tuple, contents, each, normal, sample

import npuref
from npuref.ttk import PLUGIN

OPERATORS = ["nsa_compress", "dynamic_mx_quant", "attention_update", "mhc_pre"]


def golden(op):
    """Found as TTK finds it."""
    (registration,) = [node for node in ast.parse(PLUGIN.read_text()).body if isinstance(node, ast.Assign)]
    return runpy.run_path(str(PLUGIN))[ast.literal_eval(registration.value)[op]].golden


def promoted(x):
    return x.astype(
        {"bfloat16": "float32", "float16": "float32", "float32": "float64"}.get(x.dtype.name, x.dtype)
    )


@pytest.mark.parametrize("op", OPERATORS)
def test_gives_the_references_outputs(op):
    inputs, attributes = sample(op)
    outputs = golden(op)(*inputs, **attributes, testcase_name="case", input_formats=("ND",))
    assert contents(tuple(outputs)) == contents(
        getattr(npuref, op)(*inputs, **attributes, backend="reference")
    )


@pytest.mark.parametrize("op", OPERATORS)
def test_widened_inputs_give_widened_outputs(op):
    inputs, attributes = sample(op)
    expected = as_tuple(getattr(npuref, op)(*inputs, **attributes, backend="reference"))[0]
    output = golden(op)(*each(promoted, inputs), **attributes)[0]
    assert output.dtype == np.float32
    rounded = expected.astype(np.float32)
    np.testing.assert_allclose(output, rounded, rtol=2**-8)
    assert np.array_equal(output, rounded) == (op == "dynamic_mx_quant")


@pytest.mark.parametrize("dtype", [BF16, np.float16, np.float32])
def test_widening_does_not_change_a_rule_that_depends_on_the_dtype(dtype):
    x = normal(2000, 32, dtype=dtype)
    y, mxscale = golden("dynamic_mx_quant")(
        promoted(x), scale_alg=2, output_dtypes=("float4_e2m1", "float8_e8m0")
    )
    assert contents((y, mxscale)) == contents(npuref.dynamic_mx_quant(x, scale_alg=2))


def test_golden_mode_says_whether_inputs_were_widened():
    x = np.array([[2.0**100, -(2.0**-40)]], np.float32)

    def small_element(**told):
        y, _ = golden("dynamic_mx_quant")(x, round_mode="floor", **told)
        return y.view(np.uint8)[0, 1]

    minus_half, minus_zero = 9, 8
    assert small_element(golden_mode="Enable") == minus_half
    assert small_element(golden_mode="Promote") == minus_zero
    with pytest.warns(UserWarning, match="no golden_mode"):
        assert small_element() == minus_half


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"block_sizes": 64}, "did you mean blocksize"), ({"input_formats": ("FRACTAL_NZ",)}, "FRACTAL_NZ")],
)
def test_what_would_change_the_call_is_not_ignored(keywords, message):
    with pytest.raises(ValueError, match=message):
        golden("dynamic_mx_quant")(normal(2, 64), **keywords)


def test_e1m2_is_one_element_per_byte():
    y, _ = golden("dynamic_mx_quant")(np.array([[6, 1, -2]], BF16), dst_type=41)
    assert y.view(np.uint8).tolist() == [[6, 1, 10]]
