#include <algorithm>

#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"

namespace npuref::rules::attention_worker_combine {
namespace {

namespace context = schedule_context;

std::vector<DType> token_data_types() {
  std::vector<DType> types(kTokenTypes.size());
  std::ranges::transform(kTokenTypes, types.begin(), token_storage);
  return types;
}

// Files may hold an 8-bit float as plain bytes.
void check_dtype(const Checker& check, std::string_view rule, std::string_view name, const Call& call,
                 DType needed) {
  const DType given = call.input(name).dtype();
  if (given == needed || (given == DType::UInt8 && bit_width(needed) == 8)) return;
  check.fail(rule, "{} is {}; it must be {} when token_dtype is {}", name, to_string(given),
             to_string(needed), call.integer("token_dtype"));
}

// {R, K + 1}
Shape rows_and_slots(const Call& call, const Checker& check) {
  const Tensor& scales = call.input("expert_scales");
  const bool block_scaled = call.integer("token_dtype") >= 2;
  check_dtype(check, "scales_dtype", "expert_scales", call,
              block_scaled ? DType::Float8E8M0 : DType::Float32);
  if (block_scaled) {
    const Shape dims =
        check.shape("scales_shape", "expert_scales", scales, "[R, K+1, 2*ceil(hidden_size/64)]",
                    {-1, -1, 2 * ceil_div(call.integer("hidden_size"), 64)});
    check(dims[1] != 0, "scales_shape", "expert_scales has shape {}; K+1 must count the shared expert", dims);
    return {dims[0], dims[1]};
  }
  Shape dims = check.shape("scales_shape", "expert_scales", scales, "[R, K]", {-1, -1});
  check(!is_known(dims[1]) || !__builtin_add_overflow(dims[1], 1, &dims[1]), "size",
        "expert_scales has shape {}; K+1 must fit 64 bits", scales.shape());
  return dims;
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const std::int64_t hidden = call.integer("hidden_size");
  const std::int64_t token_dtype = call.integer("token_dtype");
  check.shape("context_shape", "schedule_context", call.input("schedule_context"), "[1024]",
              {context::kBytes});
  check.shape("layer_id_shape", "layer_id", call.input("layer_id"), "[1]", {1});

  const Shape dims = rows_and_slots(call, check);
  Shape flags = {kUnknownDim, dims[0], dims[1]};
  if (call.has_input("token_data")) {
    check_dtype(check, "token_data", "token_data", call, token_storage(kTokenTypes[token_dtype]));
    flags.push_back(token_dtype == 4 ? ceil_div(hidden, 2) : hidden);
    flags = check.shape("token_data", "token_data", call.input("token_data"),
                        token_dtype == 4 ? "[M, R, K+1, ceil(hidden_size/2)]" : "[M, R, K+1, hidden_size]",
                        flags);
    flags.pop_back();
  }
  if (call.has_input("token_info")) {
    flags = check.shape("token_info", "token_info", call.input("token_info"), "[M, R, K+1]", flags);
  }
  const Shape y = {flags[1], hidden};
  check(!is_known(y[0]) || checked_product(Shape{y[0], y[1], 2}), "size",
        "y would be {}; it must take fewer than 2^63 bytes", y);
  return {{token_dtype == 0 ? DType::Float16 : DType::BFloat16, y},
          {DType::Int32, {1}},
          {DType::Int8, {context::kBytes}},
          {DType::Int32, flags, call.has_input("token_info")}};
}

void check_buffer_size(const Checker& check, const Call& call, std::string_view name,
                       std::uint64_t declared) {
  if (!call.has_input(name)) return;
  const std::size_t bytes = call.input(name).bytes().size();
  check(declared >= bytes, "buffer_size",
        "schedule_context's {0}_buf_size is {1}; it must cover {0}'s {2} bytes", name, declared, bytes);
}

void check_arrived(const Call& call, std::int64_t batch) {
  const Tensor& info = call.input("token_info");
  const std::int64_t slots = info.shape()[2];
  const std::int64_t count = info.shape()[1] * slots;
  const auto flags = info.as<std::int32_t>().subspan(batch * count, count);
  const auto late = std::find_if(flags.begin(), flags.end(), [](std::int32_t flag) { return flag != 1; });
  if (late == flags.end()) return;
  const std::int64_t index = late - flags.begin();
  throw NotReady(
      call.signature().name, "not_ready",
      fmt::format("micro-batch {} is not ready: token_info is {} at row {}, slot {}; every flag must be 1",
                  batch, *late, index / slots, index % slots));
}

void check_at_run_time(const Call& call, const Checker& check) {
  const std::int64_t need_schedule = call.integer("need_schedule");
  check(need_schedule == 0 || call.has_input("token_info"), "required",
        "input token_info is missing; need_schedule {} needs it", need_schedule);

  const Tensor& state = call.input("schedule_context");
  const std::int64_t batches = context::kMicroBatchNum.read(state);
  const std::int64_t given = call.input("token_data").shape()[0];
  check(batches == given && batches > 0, "micro_batch_num",
        "schedule_context's micro_batch_num is {}; it must be positive and equal token_data's M, {}", batches,
        given);
  check_buffer_size(check, call, "token_data", context::kTokenDataBytes.read(state));
  check_buffer_size(check, call, "token_info", context::kTokenInfoBytes.read(state));

  const std::int64_t batch = context::micro_batch(state, need_schedule == 1);
  check(batch < batches, "micro_batch_id", "schedule_context's micro_batch_id is {}; it must be below M, {}",
        batch, batches);
  if (need_schedule == 1) check_arrived(call, batch);
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const Shape dims = rows_and_slots(call, Checker(call.signature().name));
  limit.in_range("R", dims[0], 1);
  if (is_known(dims[1])) limit.in_range("K", dims[1] - 1, 1, 64);
  if (soc == Soc::Ascend910B) limit.in_range("token_dtype", call.integer("token_dtype"), 0, 1);
}

}  // namespace

Signature signature() {
  return {.name = "AttentionWorkerCombine",
          .summary = "Sums each token's K weighted routed experts and its shared expert.",
          .inputs = {{"schedule_context", {DType::Int8}, "[1024]"},
                     {"expert_scales",
                      {DType::Float32, DType::Float8E8M0, DType::UInt8},
                      "[R, K]; for token_dtype 2 to 4, E8M0 [R, K+1, 2*ceil(H/64)]"},
                     {"layer_id", {DType::Int32}, "[1]"},
                     {.name = "token_data",
                      .dtypes = token_data_types(),
                      .shape = "[M, R, K+1, H]; FP4 is uint8 [M, R, K+1, ceil(H/2)]",
                      .cpu_only = true},
                     {"token_info", {DType::Int32}, "[M, R, K+1]", Arity::Optional, true}},
          .outputs = {{"y", "[R, H], float16 if token_dtype is 0, else bfloat16"},
                      {"next_layer_id", "int32 [1]"},
                      {"schedule_context_out", "int8 [1024]", true},
                      {"token_info_out", "int32 [M, R, K+1], if token_info is given", true}},
          .attributes = {{"hidden_size", AttributeType::Int, {}, "H, the width of a token", true},
                         {"token_dtype", AttributeType::Int, 0,
                          "0 float16, 1 bfloat16, 2 e5m2, 3 e4m3fn, 4 e2m1"},
                         {"need_schedule", AttributeType::Int, 0,
                          "1 takes the next micro-batch and clears its flags"}},
          .chips = {Soc::Ascend950, Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = {range_rule("hidden_size", "hidden_size", 1),
                    range_rule("token_dtype", "token_dtype", 0, 4),
                    {"context_shape", "schedule_context is [1024]"},
                    {"layer_id_shape", "layer_id is [1]"},
                    {"scales_dtype", "expert_scales is float32 for 16-bit tokens, else E8M0"},
                    {"scales_shape", "expert_scales has the shape that token_dtype and hidden_size ask for"},
                    {"token_data", "token_data has the dtype and shape that the other operands ask for"},
                    {"token_info", "token_info is [M, R, K+1]"},
                    at_run_time(range_rule("need_schedule", "need_schedule", 0, 1)),
                    {"micro_batch_num", "the context's micro_batch_num is M, and positive", true},
                    {"buffer_size", "the context's buffer sizes cover token_data and token_info", true},
                    {"micro_batch_id", "the chosen micro-batch is below M", true},
                    {"not_ready", "with need_schedule 1, every flag of the chosen micro-batch is 1", true}},
          .infer = output_types,
          .device_limits = limits,
          .check_at_run_time = check_at_run_time};
}

}  // namespace npuref::rules::attention_worker_combine
