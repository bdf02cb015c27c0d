"""torch_npu's operators as calls of npuref's, and the reverse, by which check_port calls one of torch_npu's.

An operator joins by one line of ENTRIES. A subclass of Entry holds whatever is odd about it.
"""

from collections.abc import Callable
from typing import Any

import torch

from npuref import _core
from npuref._arrays import dtype_name
from npuref.operators import FUNCTIONS
from npuref.torch_npu import _device
from npuref.torch_npu._dtypes import CANN, E1M2, E2M1, FP4, OFFSET, cann_number

Operands = dict[str, Any]


class Entry:
    """`ours` gives npuref's name for each argument that it does not know by torch_npu's."""

    def __init__(self, schema: str, **ours: str) -> None:
        self.text, self.schema = schema, torch._C.parse_schema(schema)
        self.name: str = self.schema.name
        self.op = _core.get_operator(self.name.removeprefix("npu_"))
        self.ours = {
            x.name: self.op.parameter(ours.get(x.name, x.name)) or x.name for x in self.schema.arguments
        }
        self.dtype_attributes = [spec.name for spec in self.op.attributes if spec.type == "dtype"]

    def run(self, arguments: Operands) -> Any:
        operands = {self.ours[name]: value for name, value in arguments.items() if value is not None}
        for name in operands.keys() & self.dtype_attributes:
            operands[name] = cann_number(name, operands[name])
        outputs = self.compute(operands)
        return tuple(outputs) if len(self.schema.returns) > 1 else outputs[0]

    def fake(self, arguments: Operands) -> Any:
        return self.run(arguments)

    def around(self, run: Callable[[Operands], Any], arguments: Operands) -> Any:
        """The outermost step, which alone sees whether a tensor needs grad."""
        return run(arguments)

    def compute(self, operands: Operands) -> list[Any]:
        outputs = FUNCTIONS[self.op.function](**operands, soc=_device.soc_argument())
        return list(outputs) if isinstance(outputs, tuple) else [outputs]

    def domain(self) -> list[str]:
        """The calls that torch_npu can express: an attribute that it lacks has its default."""
        lacking = [
            x for x in self.op.attributes if x.name not in self.ours.values() and x.default is not None
        ]
        return [f"{spec.name}={spec.default}" for spec in lacking]

    def call(self, function: Callable[..., Any], operands: Operands) -> list[Any]:
        """Calls torch_npu's `function` with npuref's operands, and gives outputs that the judge can read."""
        by_position, by_keyword = [], {}
        for argument in self.schema.arguments:
            value: Any = operands.get(name := self.ours[argument.name])
            value = value + OFFSET if name in self.dtype_attributes else value
            if isinstance(value, torch.Tensor) and "Tensor" not in str(argument.type):
                value = value.tolist()
            if not argument.has_default_value():
                by_position.append(value)
            elif isinstance(value, torch.Tensor) or value != argument.default_value:
                by_keyword[argument.name] = value  # so that an older torch_npu, which lacks it, serves too
        outputs = function(*by_position, **by_keyword)
        return list(outputs) if isinstance(outputs, tuple | list) else [outputs]


class Quantiser(Entry):
    """The scales are uint8, and so is FP4, whose last dim is halved."""

    def compute(self, operands: Operands) -> list[Any]:
        *rows, width = operands["x"].shape or [1]
        is_fp4 = operands["dst_type"] in FP4
        if is_fp4 and width % 2 != 0:
            raise ValueError(f"the last dim is {width}; it must be even for FP4")
        y, scale, *rest = super().compute(operands)
        return [
            y.view(torch.uint8).reshape(*rows, width // 2) if is_fp4 else y,
            scale.view(torch.uint8),
            *rest,
        ]


class AttentionUpdate(Entry):
    """Each list may instead hold all the shards in one tensor."""

    def compute(self, operands: Operands) -> list[Any]:
        lse, go = operands["lse"], operands["go"]
        if len(lse) == len(go) == 1 and (lse[0].dim(), go[0].dim()) == (2, 3):
            operands = operands | {"lse": lse[0].unbind(), "go": go[0].unbind()}
        return super().compute(operands)


class MhcPre(Entry):
    """h_res is always square; with two alphas it is one element that means nothing."""

    def compute(self, operands: Operands) -> list[Any]:
        outputs = super().compute(operands)
        if operands["alpha"].shape[0] == 2:
            outputs[2] = outputs[2].new_zeros(1)
        elif outputs[2].dim() != operands["x"].dim():
            raise ValueError(f"phi has {operands['phi'].shape[0]} rows; torch_npu takes only 2n + n*n or 2n")
        return outputs

    def call(self, function: Callable[..., Any], operands: Operands) -> list[Any]:
        outputs = super().call(function, operands)
        if len(operands["alpha"]) == 2:
            outputs[2] = torch.empty(0)
        return outputs


class AttentionWorkerCombine(Entry):
    """The tokens and their flags lie at addresses in the context. need_schedule changes both in place."""

    FLAGS, TOKENS = 256, 272  # where the context holds their addresses

    def compute(self, operands: Operands) -> list[Any]:
        if not operands["schedule_context"].is_contiguous():
            raise ValueError("schedule_context must be contiguous")
        storages = _device.registered_storages()
        known = [(storage.data_ptr(), storage.nbytes()) for storage in storages]
        return _core.Call(self.op, (), operands).run_on_window(known, _device.soc_argument())[:2]

    def fake(self, arguments: Operands) -> Any:
        scales, layer_id = arguments["expert_scales"], arguments["layer_id"]
        dtype = torch.float16 if arguments["token_dtype"] == 0 else torch.bfloat16
        y = scales.new_empty((scales.shape[0], arguments["hidden_size"]), dtype=dtype)
        return y, layer_id.new_empty(1)

    def call(self, function: Callable[..., Any], operands: Operands) -> list[Any]:
        original = operands["schedule_context"]
        context, flags = original.contiguous().clone(), operands["token_info"]
        flags = flags if flags is None else flags.contiguous().clone()
        buffers = {self.FLAGS: flags, self.TOKENS: operands["token_data"].contiguous()}
        for offset, buffer in buffers.items():
            address = 0 if buffer is None else _device.register_memory(buffer).data_ptr()
            context[offset : offset + 8] = torch.tensor([address]).view(torch.int8)
        outputs = [y.cpu() for y in super().call(function, operands | {"schedule_context": context})]
        for offset in buffers:
            context[offset : offset + 8] = original[offset : offset + 8]
        return [*outputs, context, flags]


class AntiMxQuant(Entry):
    """src_type says what the bytes of x are. The scales may be any bytes."""

    def compute(self, operands: Operands) -> list[Any]:
        x, source = operands["x"], cann_number("src_type", operands.pop("src_type", OFFSET + E2M1))
        if source in FP4 and x.dtype != torch.uint8:
            raise ValueError(f"x is {x.dtype}; FP4 must be given as uint8")
        if source not in FP4 and CANN.get(dtype_name(x.dtype)) != source:
            raise ValueError(f"x is {x.dtype}, which src_type does not name")
        if source == E2M1:
            x = x.view(torch.float4_e2m1fn_x2)
        elif source in FP4:  # torch has no e1m2, but e4m3 holds its values: quarters, with a sign
            codes = torch.stack([x & 15, x >> 4], -1).flatten(-2)
            x = ((codes & 7) * torch.where(codes > 7, -0.25, 0.25)).to(torch.float8_e4m3fn)
        return super().compute(operands | {"x": x, "mxscale": operands["mxscale"].view(torch.float8_e8m0fnu)})

    def call(self, function: Callable[..., Any], operands: Operands) -> list[Any]:
        x = operands["x"]
        source = CANN.get(str(x.dtype).removeprefix("torch."), E1M2)
        if isinstance(x, _core.Packed) and x.shape[-1] % 2 != 0:
            raise _core.Skip("torch_npu cannot hold FP4 with an odd last dim")
        if source in FP4:
            x = (
                x.bytes.reshape(*x.shape[:-1], x.shape[-1] // 2)
                if isinstance(x, _core.Packed)
                else x.view(torch.uint8)
            )
        scale = operands["mxscale"].view(torch.uint8)
        return super().call(function, operands | {"x": x, "mxscale": scale, "src_type": OFFSET + source})


class RmsNormDynamicMxQuant(Quantiser):
    """rstd is returned only for an x that needs grad."""

    def around(self, run: Callable[[Operands], Any], arguments: Operands) -> Any:
        y, scale, rstd = run(arguments)
        return y, scale, rstd if arguments["x"].requires_grad else rstd.new_empty(0)

    def compute(self, operands: Operands) -> list[Any]:
        return super().compute(operands | {"output_rstd": True})

    def domain(self) -> list[str]:
        return []

    def call(self, function: Callable[..., Any], operands: Operands) -> list[Any]:
        return super().call(
            function, operands | {"x": operands["x"].detach().requires_grad_(operands["output_rstd"])}
        )


class MhcPreBackward(Entry):
    """gamma's gradient is there even without gamma."""

    def compute(self, operands: Operands) -> list[Any]:
        *outputs, grad_gamma = super().compute(operands)
        return [
            *outputs,
            outputs[1].new_zeros(operands["x"].shape[-2:]) if grad_gamma is None else grad_gamma,
        ]


ENTRIES = [
    Quantiser(
        "npu_dynamic_mx_quant(Tensor input, *, int axis=-1, str round_mode='rint', int dst_type=296, int "
        "block_size=32, int? scale_alg=0, float dst_type_max=0.0, float max_low_bound=0.0) -> (Tensor, "
        "Tensor)",
        input="x",
    ),
    AttentionUpdate(
        "npu_attention_update(Tensor[] lse, Tensor[] local_out, int update_type) -> (Tensor, Tensor)"
    ),
    MhcPre(
        "npu_mhc_pre(Tensor x, Tensor phi, Tensor alpha, Tensor bias, *, Tensor? gamma=None, float "
        "norm_eps=1e-6, float hc_eps=1e-6, int out_flag=0, int inner_precise=0) -> (Tensor, Tensor, Tensor,"
        " Tensor, Tensor, Tensor)",
        inner_precise="op_impl_mode",
    ),
    Entry(
        "npu_nsa_compress(Tensor input, Tensor weight, int compress_block_size, int compress_stride, *, "
        "int[]? actual_seq_len=None) -> Tensor",
        actual_seq_len="actSeqLen",
    ),
    AttentionWorkerCombine(
        "npu_attention_worker_combine(Tensor schedule_context, Tensor expert_scales, Tensor layer_id, int "
        "hidden_size, *, int token_dtype=0, int need_schedule=0) -> (Tensor, Tensor)"
    ),
    Entry("npu_mhc_post(Tensor x, Tensor? h_res, Tensor h_out, Tensor h_post) -> Tensor"),
    Entry(
        "npu_mhc_sinkhorn(Tensor x, *, float eps=1e-6, SymInt num_iters=20, int out_flag=0) -> (Tensor, "
        "Tensor, Tensor)"
    ),
    AntiMxQuant(
        "npu_anti_mx_quant(Tensor x, Tensor mxscale, *, int? axis=-1, int? dst_type=15, int? src_type=292) "
        "-> Tensor"
    ),
    RmsNormDynamicMxQuant(
        "npu_rms_norm_dynamic_mx_quant(Tensor x, Tensor gamma, *, Tensor? beta=None, float epsilon=1e-06, "
        "int scale_alg=0, str round_mode='rint', int dst_type=296) -> (Tensor, Tensor, Tensor)"
    ),
    Entry(
        "npu_nsa_compress_grad(Tensor grad, Tensor input, Tensor weight, int compress_block_size, int "
        "compress_stride, *, int[]? actual_seq_len=None) -> (Tensor, Tensor)",
        grad="outputGrad",
        actual_seq_len="actSeqLen",
    ),
    MhcPreBackward(
        "npu_mhc_pre_backward(Tensor x, Tensor phi, Tensor alpha, Tensor grad_h_in, Tensor grad_h_post, "
        "Tensor grad_h_res, Tensor inv_rms, Tensor h_mix, Tensor h_pre, Tensor h_post, Tensor? gamma=None, "
        "float hc_eps=1e-6, Tensor? grad_x_post=None, int inner_precise=0) -> (Tensor, Tensor, Tensor, "
        "Tensor, Tensor)",
        inner_precise="op_impl_mode",
    ),
]
