"""Operators that models call, which are a few of npuref's in a row."""

from types import SimpleNamespace
from typing import Any

import torch

from npuref.operators import FUNCTIONS
from npuref.torch_npu._dtypes import CANN, FP4, cann_number

Tensor = Any

_HF32 = 1
_MX_BLOCK = 32
_MX_ELEMENTS = ("float8_e4m3fn", "float8_e5m2", "float4_e2m1fn_x2")
_NAMES = {number: name for name, number in CANN.items()}


def _hc_pre(arguments: dict[str, Any]) -> tuple[Tensor, ...]:
    a = SimpleNamespace(**arguments)
    if a.x.dim() < 2 or a.x.shape[-2] != a.hc_mult:
        raise ValueError(f"x has shape {list(a.x.shape)}; its last dim but one must be hc_mult, {a.hc_mult}")
    y, post, mixes, _, _, pre = FUNCTIONS["mhc_pre"](
        a.x,
        a.hc_fn,
        a.hc_scale,
        a.hc_base,
        norm_eps=a.norm_eps,
        hc_eps=a.hc_eps,
        op_impl_mode=_HF32,
        out_flag=1,
    )
    comb = FUNCTIONS["mhc_sinkhorn"](mixes, eps=a.hc_eps, num_iters=a.hc_sinkhorn_iters)[0]
    if (pre_mix := arguments.get("pre_mix")) is not None:
        if (pre_mix.dtype, pre_mix.shape) != (pre.dtype, pre.shape):
            raise ValueError(
                f"pre_mix is {pre_mix.dtype} {list(pre_mix.shape)}; it must be float32 {list(pre.shape)}"
            )
        y = (pre_mix[..., None] * a.x).sum(-2).to(y.dtype)
    return (y, post, comb, pre) if "pre_mix" in arguments else (y, post, comb)


def _hc_post(arguments: dict[str, Any]) -> Tensor:
    return FUNCTIONS["mhc_post"](*(arguments[name] for name in ("residual", "comb", "x", "post")))


def _name_of(argument: str, number: int) -> str:
    return _NAMES.get(cann_number(argument, number), f"dtype {number}")


def _dtype_of(a: SimpleNamespace, name: str) -> str:
    """What a tensor's bytes are: its own dtype, unless the argument for that says otherwise."""
    tensor, told = getattr(a, name), getattr(a, f"{name}_dtype")
    if tensor is None or told is None:
        return str(getattr(tensor, "dtype", "missing")).removeprefix("torch.")
    return _name_of(f"{name}_dtype", told)


def _is_paired_by_rows(x: Tensor, dtype: str) -> bool:
    """FP4 is paired along whichever of the last two dims is dense in memory."""
    return bool(CANN[dtype] in FP4 and x.stride()[-2:] == (1, x.shape[-2]) and x.shape[-2:] != (1, 1))


def _dequantised(x: Tensor, dtype: str, scale: Tensor, axis: int) -> Tensor:
    """`axis` is that of K."""
    if scale.dim() < 3 or x.element_size() != 1 or scale.element_size() != 1:
        raise ValueError(f"{x.dtype} with scales of {scale.dtype} {list(scale.shape)} is no MX matrix")
    if _is_paired_by_rows(x, dtype):
        return _by_columns(x.mT, dtype, scale.transpose(-2, -3), -3 - axis).mT
    return _by_columns(x, dtype, scale, axis)


def _by_columns(x: Tensor, dtype: str, scale: Tensor, axis: int) -> Tensor:
    scale = scale.view(torch.float8_e8m0fnu).expand(*x.shape[:-2], *scale.shape[-3:])
    return FUNCTIONS["anti_mx_quant"](x.view(getattr(torch, dtype)), scale, axis=axis, dst_type="float32")


def _mx_dtypes(a: SimpleNamespace) -> tuple[str, str, Any]:
    """Of x1, x2 and the output. Refuses any other form."""
    dtypes = {name: _dtype_of(a, name) for name in ("x1", "x2", "pertoken_scale", "scale")}
    output = "missing" if a.output_dtype is None else _name_of("output_dtype", a.output_dtype)
    others = [
        *(f"{name} is {dtypes[name]}" for name in ("x1", "x2") if dtypes[name] not in _MX_ELEMENTS),
        *(
            f"{name} is {dtypes[name]}"
            for name in ("pertoken_scale", "scale")
            if dtypes[name] != "float8_e8m0fnu"
        ),
        *(f"{name} is given" for name in ("offset", "y_scale") if getattr(a, name) is not None),
    ]
    others += [f"{name} is no matrix" for name in ("x1", "x2") if getattr(a, name).dim() < 2]
    sizes = a.group_sizes or [0, 0, 0]  # 0 leaves a size to be inferred
    if len(sizes) != 3 or any(size not in (0, mx) for size, mx in zip(sizes, (1, 1, _MX_BLOCK), strict=True)):
        others.append(f"group_sizes is {sizes}")
    if output not in ("float16", "bfloat16", "float32"):
        others.append(f"output_dtype is {output}")
    if others:
        raise ValueError(
            f"npuref has only the MX form, with FP8 or FP4 and E8M0 scales; here {', '.join(others)}"
        )
    return dtypes["x1"], dtypes["x2"], getattr(torch, output)


def quant_matmul(arguments: dict[str, Any]) -> Tensor:
    a = SimpleNamespace(**arguments)
    left, right, output = _mx_dtypes(a)
    with torch.autocast("cpu", enabled=False):
        y = _dequantised(a.x1, left, a.pertoken_scale, -1) @ _dequantised(a.x2, right, a.scale, -2)
    return (y if a.bias is None else y + a.bias).to(output).contiguous()


def fake_quant_matmul(arguments: dict[str, Any]) -> Tensor:
    a = SimpleNamespace(**arguments)
    left, right, output = _mx_dtypes(a)
    rows = a.x1.shape[-2] * (2 if _is_paired_by_rows(a.x1, left) else 1)
    columns = a.x2.shape[-1] * (2 if CANN[right] in FP4 and not _is_paired_by_rows(a.x2, right) else 1)
    return a.x1.new_empty(
        (*torch.broadcast_shapes(a.x1.shape[:-2], a.x2.shape[:-2]), rows, columns), dtype=output
    )


QUANT_MATMUL = (
    "npu_quant_matmul(Tensor x1, Tensor x2, Tensor scale, *, Tensor? offset=None, Tensor? "
    "pertoken_scale=None, Tensor? bias=None, int? output_dtype=None, int? x1_dtype=None, int? "
    "x2_dtype=None, int? pertoken_scale_dtype=None, int? scale_dtype=None, int[]? group_sizes=None, "
    "Tensor? y_scale=None) -> Tensor"
)

_HC_INPUTS = "Tensor x, Tensor hc_fn, Tensor hc_scale, Tensor hc_base"
_HC_OPTIONS = "*, int hc_mult=4, int hc_sinkhorn_iters=20, float norm_eps=1e-6, float hc_eps=1e-6"
_HC_POST = "npu_hc_post(Tensor x, Tensor residual, Tensor post, Tensor comb) -> Tensor"

# By namespace and schema. _C_ascend is vllm-ascend's, and custom is that of the vendor's model recipes.
HC_OPERATORS = [
    (
        "_C_ascend",
        f"npu_hc_pre_v2({_HC_INPUTS}, int hc_mult, int hc_sinkhorn_iters, float norm_eps, float hc_eps) "
        "-> (Tensor, Tensor, Tensor)",
        _hc_pre,
    ),
    (
        "_C_ascend",
        f"npu_hc_pre_v3({_HC_INPUTS}, Tensor? pre_mix=None, {_HC_OPTIONS}) "
        "-> (Tensor, Tensor, Tensor, Tensor)",
        _hc_pre,
    ),
    ("custom", f"npu_hc_pre({_HC_INPUTS}, {_HC_OPTIONS}) -> (Tensor, Tensor, Tensor)", _hc_pre),
    ("_C_ascend", _HC_POST, _hc_post),
    ("custom", _HC_POST, _hc_post),
]
