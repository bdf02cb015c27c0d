"""torch_npu._afd: the context through which AttentionWorkerCombine finds its tokens."""

import struct

import torch

from npuref.torch_npu import _device

_ATTENTION = 1
_ALIGNMENT = 512


class ScheduleContextHolder:
    def __init__(self, context: torch.Tensor) -> None:
        self._context = context

    def get_schedule_context_tensor(self) -> torch.Tensor:
        return self._context

    def stop_schedule(self) -> None:
        self._context[128:132] = 0


def _window(address: int, size: int) -> torch.Tensor:
    for storage in _device.registered_storages():
        if 0 <= (offset := address - storage.data_ptr()) <= storage.nbytes() - size:
            return torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage, offset, (size,))
    raise RuntimeError(f"no live tensor from .npu() or register_memory() has {size} bytes at {address:#x}")


def create_schedule_context_holder(
    schedule_mode: int,
    session_num: int,
    micro_batch_num: int,
    micro_batch_size: int,
    selected_expert_num: int,
    expert_num: int,
    attn_to_ffn_token_size: int,
    ffn_to_attn_token_size: int,
    ffn_window: int = 0,
    ffn_window_size: int = 0,
    attention_window: int = 0,
    attention_window_size: int = 0,
) -> ScheduleContextHolder:
    """The window holds the flags, which this clears, then the tokens from a multiple of 512 bytes."""
    if schedule_mode != _ATTENTION:
        raise RuntimeError(f"schedule_mode is {schedule_mode}; npuref has only 1, the attention side")
    flag_bytes = 4 * micro_batch_num * micro_batch_size * selected_expert_num
    start = -(-flag_bytes // _ALIGNMENT) * _ALIGNMENT
    if not 0 < start < attention_window_size:
        raise RuntimeError(
            f"attention_window_size is {attention_window_size}; it must exceed the flags' {start} bytes"
        )
    _window(attention_window, attention_window_size)[:flag_bytes] = 0
    context = bytearray(1024)
    counts = session_num, micro_batch_num, micro_batch_size, selected_expert_num, expert_num
    struct.pack_into(
        "<8I", context, 0, *counts, attn_to_ffn_token_size, ffn_to_attn_token_size, schedule_mode
    )
    context[128] = 1  # running
    buffers = attention_window, flag_bytes, attention_window + start, attention_window_size - start
    struct.pack_into("<4QI", context, 256, *buffers, micro_batch_num - 1)
    return ScheduleContextHolder(_device.register_memory(torch.frombuffer(context, dtype=torch.int8).clone()))
