"""The operators. Written by python/write_operators.py; edit that file and not this one."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from npuref import _core
from npuref._signature import takes_any_spelling

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""


@takes_any_spelling
def nsa_compress(
    input: Array,
    weight: Array,
    act_seq_len_optional: Array,
    *,
    layout_optional: str = "TND",
    compress_block_size: int,
    compress_stride: int,
    act_seq_len_type: int = 0,
    out: Array | None = None,
    backend: Literal["kernels", "reference"] = "kernels",
) -> Array:
    """Compresses each full sliding window of every sequence into one token by a weighted sum.

    Args:
        input: float16 or bfloat16; [T, N, D].
        weight: float16 or bfloat16; [compressBlockSize, N].
        act_seq_len_optional: int64; [B].
        layout_optional: only TND.
        compress_block_size: tokens in a window.
        compress_stride: tokens between window starts.
        act_seq_len_type: 0 cumulative end offsets, 1 plain lengths.
        out: arrays to write into, in the order of the outputs; None asks for a new one.
        backend: kernels, or the slower reference.

    Returns:
        output: [M, N, D], as input; M counts the windows.

    Raises:
        ValueError: the call breaks one of the operator's rules.
    """
    inputs = (input, weight, act_seq_len_optional)
    attributes = (layout_optional, compress_block_size, compress_stride, act_seq_len_type)
    return _core.run(0, inputs, attributes, out, backend)[0]


class AttentionWorkerCombineOutputs(NamedTuple):
    y: Array
    next_layer_id: Array
    schedule_context_out: Array
    token_info_out: Array


@takes_any_spelling
def attention_worker_combine(
    schedule_context: Array,
    expert_scales: Array,
    layer_id: Array,
    token_data: Array,
    token_info: Array | None = None,
    *,
    hidden_size: int,
    token_dtype: int = 0,
    need_schedule: int = 0,
    out: Sequence[Array | None] | None = None,
    backend: Literal["kernels", "reference"] = "kernels",
) -> AttentionWorkerCombineOutputs:
    """Sums each token's K weighted routed experts and its shared expert.

    Args:
        schedule_context: int8; [1024].
        expert_scales: float32 or float8_e8m0 or uint8; [R, K]; for token_dtype 2 to 4, E8M0 [R, K+1,
            2*ceil(H/64)].
        layer_id: int32; [1].
        token_data: float16 or bfloat16 or float8_e5m2 or float8_e4m3fn or uint8; [M, R, K+1, H]; FP4 is uint8
            [M, R, K+1, ceil(H/2)].
        token_info: int32; [M, R, K+1].
        hidden_size: H, the width of a token.
        token_dtype: 0 float16, 1 bfloat16, 2 e5m2, 3 e4m3fn, 4 e2m1.
        need_schedule: 1 takes the next micro-batch and clears its flags.
        out: arrays to write into, in the order of the outputs; None asks for a new one.
        backend: kernels, or the slower reference.

    Returns:
        y: [R, H], float16 if token_dtype is 0, else bfloat16.
        next_layer_id: int32 [1].
        schedule_context_out: int8 [1024].
        token_info_out: int32 [M, R, K+1], if token_info is given.

    Raises:
        ValueError: the call breaks one of the operator's rules.
    """
    inputs = (schedule_context, expert_scales, layer_id, token_data, token_info)
    attributes = (hidden_size, token_dtype, need_schedule)
    return AttentionWorkerCombineOutputs._make(_core.run(1, inputs, attributes, out, backend))


class DynamicMxQuantOutputs(NamedTuple):
    y: Array
    mxscale: Array


@takes_any_spelling
def dynamic_mx_quant(
    x: Array,
    *,
    axis: int = -1,
    round_mode: str = "rint",
    dst_type: int | str | Any = 40,
    blocksize: int = 32,
    scale_alg: int = 0,
    dst_type_max: float = 0.0,
    max_low_bound: float = 0.0,
    out: Sequence[Array | None] | None = None,
    backend: Literal["kernels", "reference"] = "kernels",
) -> DynamicMxQuantOutputs:
    """Quantises blocks along one axis to FP8 or FP4, each with a power-of-two scale.

    Args:
        x: float16 or bfloat16 or float32; rank 1 to 7.
        axis: the axis that is cut into blocks.
        round_mode: rint, round or floor.
        dst_type: 35 e5m2, 36 e4m3fn, 40 e2m1, 41 e1m2.
        blocksize: elements in a block.
        scale_alg: 0 OCP, 1 round up (FP8), 2 adjustable range (e2m1).
        dst_type_max: the target maximum of scale_alg 2; 0 means 6.
        max_low_bound: a floor on the block maximum, for scale_alg 1.
        out: arrays to write into, in the order of the outputs; None asks for a new one.
        backend: kernels, or the slower reference.

    Returns:
        y: dst_type, shaped as x.
        mxscale: E8M0, shaped as x with ceil(blocks/2) on the axis and a last dim of 2.

    Raises:
        ValueError: the call breaks one of the operator's rules.
    """
    inputs = (x,)
    attributes = (axis, round_mode, dst_type, blocksize, scale_alg, dst_type_max, max_low_bound)
    return DynamicMxQuantOutputs._make(_core.run(2, inputs, attributes, out, backend))


class AttentionUpdateOutputs(NamedTuple):
    output: Array
    lse_m: Array


@takes_any_spelling
def attention_update(
    lse: Sequence[Array],
    go: Sequence[Array],
    *,
    update_type: int = 0,
    sp: int | None = None,
    out: Sequence[Array | None] | None = None,
    backend: Literal["kernels", "reference"] = "kernels",
) -> AttentionUpdateOutputs:
    """Merges attention results over shards of the keys, by their log-sum-exps.

    Args:
        lse: each float32; [N].
        go: each float32 or float16 or bfloat16; [N, D].
        update_type: 1 also produces lse_m.
        sp: the number of shards; by default the lists' length.
        out: arrays to write into, in the order of the outputs; None asks for a new one.
        backend: kernels, or the slower reference.

    Returns:
        output: [N, D], as go.
        lse_m: float32 [N], if update_type is 1.

    Raises:
        ValueError: the call breaks one of the operator's rules.
    """
    inputs = (lse, go)
    attributes = (update_type, sp)
    return AttentionUpdateOutputs._make(_core.run(3, inputs, attributes, out, backend))


class MhcPreOutputs(NamedTuple):
    hin: Array
    h_post: Array
    h_res: Array
    inv_rms: Array
    h_mix: Array
    h_pre: Array


@takes_any_spelling
def mhc_pre(
    x: Array,
    phi: Array,
    alpha: Array,
    bias: Array,
    gamma: Array | None = None,
    *,
    out_flag: int = 0,
    norm_eps: float = 1e-06,
    hc_eps: float = 1e-06,
    op_impl_mode: int = 0,
    out: Sequence[Array | None] | None = None,
    backend: Literal["kernels", "reference"] = "kernels",
) -> MhcPreOutputs:
    """Derives a token's hyper-connection coefficients and merges its n residual streams.

    Args:
        x: bfloat16 or float16; [T, n, D] or [B, S, n, D].
        phi: float32; [K, n*D].
        alpha: float32; [3] or [2].
        bias: float32; [K].
        gamma: float32; [n, D] or [n*D].
        out_flag: 1 also produces inv_rms, h_mix and h_pre.
        norm_eps: added to the mean square.
        hc_eps: added to h_pre.
        op_impl_mode: 0 float32 matrix product, 1 HF32.
        out: arrays to write into, in the order of the outputs; None asks for a new one.
        backend: kernels, or the slower reference.

    Returns:
        hin: [..., D], as x.
        h_post: float32 [..., n].
        h_res: float32 [..., n, n], [..., n!] or [0], by form.
        inv_rms: float32 [...], if out_flag is 1.
        h_mix: float32 [..., K], if out_flag is 1.
        h_pre: float32 [..., n], if out_flag is 1.

    Raises:
        ValueError: the call breaks one of the operator's rules.
    """
    inputs = (x, phi, alpha, bias, gamma)
    attributes = (out_flag, norm_eps, hc_eps, op_impl_mode)
    return MhcPreOutputs._make(_core.run(4, inputs, attributes, out, backend))
