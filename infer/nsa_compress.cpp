#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"

namespace npuref::rules::nsa_compress {
namespace {

// M, or -1 while the lengths are unknown.
std::int64_t count_windows(const Call& call, const Checker& check, std::int64_t tokens) {
  const Tensor& lengths = call.input("actSeqLenOptional");
  if (!lengths.has_data() && lengths.shape() != Shape{0}) return kUnknownDim;
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  const bool cumulative = call.integer("actSeqLenType") == 0;

  std::int64_t total = 0;
  std::int64_t windows = 0;
  for (std::size_t sequence = 0; const std::int64_t value : lengths.as<std::int64_t>()) {
    const std::int64_t start = cumulative ? total : 0;
    check(value >= start, "length_negative", "actSeqLenOptional[{}] is {}; it must be at least {}{}",
          sequence, value, start,
          std::string_view(cumulative ? ", as actSeqLenType 0 takes cumulative end offsets" : ""));
    const std::int64_t length = value - start;
    check(!__builtin_add_overflow(total, length, &total), "length_sum",
          "the lengths up to actSeqLenOptional[{}] add up to more than 2^63 - 1", sequence);
    if (length >= block) windows += (length - block) / stride + 1;
    ++sequence;
  }
  check(compatible(total, tokens), "length_sum",
        "the lengths in actSeqLenOptional add up to {} (actSeqLenType {}); they must add up to input's T, {}",
        total, cumulative ? 0 : 1, tokens);
  return windows;
}

OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& input = call.input("input");
  const Tensor& weight = call.input("weight");
  const std::int64_t block = call.integer("compressBlockSize");
  const std::string& layout = call.text("layoutOptional");
  check(layout == "TND", "layout", "layoutOptional is '{}'; it must be 'TND'", layout);
  check.same_dtype("weight_dtype", "weight", weight, "input", input);

  const std::int64_t heads =
      check.shape("weight_shape", "weight", weight, "[compressBlockSize, N]", {block, dim(input, 1)})[1];
  return {{input.dtype(), {count_windows(call, check, dim(input, 0)), heads, dim(input, 2)}}};
}

void limits(const Call& call, Soc /*soc*/, LimitList& limit) {
  const Shape output = infer(call)[0].shape;
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  limit.multiple_of("compressBlockSize", block, 16);
  limit.in_range("compressBlockSize", block, 1, 128);
  limit.multiple_of("compressStride", stride, 16);
  limit.require(stride <= block, "compressStride", stride, "at most compressBlockSize");
  limit.in_range("actSeqLenType", call.integer("actSeqLenType"), 0, 0);
  limit.in_range("T", dim(call.input("input"), 0), 1);
  limit.in_range("B", dim(call.input("actSeqLenOptional"), 0), 1);
  limit.in_range("M", output[0], 1);
  limit.in_range("N", output[1], 1, 128);
  limit.in_range("D", output[2], 1, 256);
  limit.multiple_of("D", output[2], 16);
}

}  // namespace

Signature signature() {
  const std::vector<DType> halves = {DType::Float16, DType::BFloat16};
  return {
      .name = "NsaCompress",
      .summary = "Compresses each full sliding window of every sequence into one token by a weighted sum.",
      .inputs = {{"input", halves, "[T, N, D]"},
                 {"weight", halves, "[compressBlockSize, N]"},
                 {.name = "actSeqLenOptional",
                  .dtypes = {DType::Int64},
                  .shape = "[B]",
                  .shapes_outputs = true,
                  .alias = "actSeqLen"}},
      .outputs = {{"output", "[M, N, D], as input; M counts the windows"}},
      .attributes = {{.name = "layoutOptional",
                      .type = AttributeType::String,
                      .default_value = "TND",
                      .meaning = "only TND",
                      .alias = "layout"},
                     {"compressBlockSize", AttributeType::Int, {}, "tokens in a window", true},
                     {"compressStride", AttributeType::Int, {}, "tokens between window starts", true},
                     {"actSeqLenType", AttributeType::Int, 0, "0 cumulative end offsets, 1 plain lengths"}},
      .chips = {Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = {{"layout", "layoutOptional is TND"},
                    range_rule("block_size", "compressBlockSize", 1),
                    range_rule("stride", "compressStride", 1),
                    range_rule("length_type", "actSeqLenType", 0, 1),
                    {"weight_dtype", "weight has the dtype of input"},
                    rank_rule("input_rank", "input", 3, 3),
                    {"weight_shape", "weight is [compressBlockSize, N], with no broadcasting"},
                    rank_rule("lengths_rank", "actSeqLenOptional", 1, 1),
                    {"length_negative", "no sequence has a negative length"},
                    {"length_sum", "the lengths add up to T"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::nsa_compress
