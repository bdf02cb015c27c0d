#include "npuref/cases/causes/variants.h"
#include "npuref/core/float_format.h"
#include "npuref/infer/schedule_context.h"

namespace npuref::cases::causes::attention_worker_combine {
namespace {

void take_first_micro_batch(Call& call) {
  Tensor context = call.input("schedule_context").clone();
  schedule_context::kMicroBatchId.write(context, 0);
  call.set_input("schedule_context", context).set_attribute("need_schedule", 0);
}

std::int64_t other_nibble(const Call& call, const Shape& shape, std::int64_t index) {
  const std::int64_t h = index % shape[1];
  return call.integer("token_dtype") == 4 && (h ^ 1) < shape[1] ? index - h + (h ^ 1) : index;
}

Terms experts(const Call& call, std::int64_t index) {
  const Tensor& data = call.input("token_data");
  const Tensor& scales = call.input("expert_scales");
  const std::int64_t type = call.integer("token_dtype");
  const std::int64_t row = index / call.integer("hidden_size");
  const std::int64_t h = index % call.integer("hidden_size");
  const std::int64_t slots = data.shape()[2];
  const std::int64_t batch =
      schedule_context::micro_batch(call.input("schedule_context"), call.integer("need_schedule") == 1);
  Terms terms;
  for (std::int64_t k = 0; k < slots; ++k) {
    const std::int64_t start = ((batch * data.shape()[1] + row) * slots + k) * data.shape()[3];
    if (type < 2) {
      terms.push_back({k + 1 < slots ? element(scales, row * (slots - 1) + k) : 1, element(data, start + h)});
      continue;
    }
    const std::uint8_t scale = scales.as<std::uint8_t>()[(row * slots + k) * scales.shape()[2] + h / 32];
    const std::uint8_t byte = data.as<std::uint8_t>()[start + (type == 4 ? h / 2 : h)];
    const double value =
        type == 4 ? kE2M1.decode(byte >> h % 2 * 4 & 15) : (type == 2 ? kE5M2 : kE4M3).decode(byte);
    terms.push_back({static_cast<float>(decode_e8m0(scale)), static_cast<float>(value)});
  }
  return terms;
}

}  // namespace

Causes all() {
  return {
      {{"need_schedule is ignored, so the micro-batch does not advance", with_attribute("need_schedule", 0)},
       {"the first micro-batch is always taken", take_first_micro_batch, nullptr, "y"},
       {"FP4 nibbles are swapped: the even element is in the low one", {}, other_nibble, "y"}},
      experts};
}

}  // namespace npuref::cases::causes::attention_worker_combine
