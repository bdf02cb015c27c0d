#include "npuref/runtime/token_window.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/core/error.h"
#include "npuref/core/operator.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"

namespace npuref {
namespace {

void attach(Call& call, std::string_view name, DType dtype, const Shape& shape, std::uint64_t address,
            const FollowAddress& follow) {
  try {
    const std::int64_t bytes = byte_size(dtype, shape);
    const void* data = bytes == 0 ? nullptr : follow("it", address, bytes);
    call.set_input(name, Tensor::view(dtype, shape, data));
  } catch (const Error& error) {
    throw Error(fmt::format(
        "{}: schedule_context's {}_buf must hold {}, which is [M, R, K+1{}] with a slot for "
        "the shared expert; {}",
        call.op().name(), name, type_string(dtype, shape), shape.size() == 4 ? ", H" : "", error.what()));
  }
}

}  // namespace

void attach_token_window(Call& call, const FollowAddress& follow) {
  const Tensor& context = call.input("schedule_context");
  const Shape& scales = call.input("expert_scales").shape();
  const DType token = kTokenTypes[call.integer("token_dtype")];
  const std::int64_t hidden = call.integer("hidden_size");
  const std::int64_t batches = schedule_context::kMicroBatchNum.read(context);
  const std::int64_t slots = scales[1] + (bit_width(token) == 16 ? 1 : 0);
  attach(call, "token_data", token_storage(token),
         {batches, scales[0], slots, bit_width(token) == 4 ? ceil_div(hidden, 2) : hidden},
         schedule_context::kTokenDataAddress.read(context), follow);
  if (call.integer("need_schedule") != 1) return;
  attach(call, "token_info", DType::Int32, {batches, scales[0], slots},
         schedule_context::kTokenInfoAddress.read(context), follow);
}

bool advance_schedule(Call& call, std::span<const Tensor> outputs) {
  if (call.integer("need_schedule") != 1) return false;
  Tensor& context = call.list("schedule_context").front();
  Tensor& info = call.list("token_info").front();
  const std::int64_t per_batch = info.size() / info.shape()[0];
  // Not read from the context again: an output may have been written over it.
  const std::uint32_t batch = schedule_context::kMicroBatchId.read(
      outputs[output_position(call.signature(), "schedule_context_out")]);
  schedule_context::kMicroBatchId.write(context, batch);
  std::ranges::fill(info.as_mutable<std::int32_t>().subspan(batch * per_batch, per_batch), 0);
  return true;
}

}  // namespace npuref
