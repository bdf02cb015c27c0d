#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"

namespace npuref::rules::attention_update {
namespace {

OutputTypes output_types(const Call& call, const Checker& check) {
  const std::vector<Tensor>& lse = call.list("lse");
  const std::vector<Tensor>& go = call.list("go");
  check(lse.size() == go.size(), "list_lengths", "lse has {} tensors and go has {}; they must have as many",
        lse.size(), go.size());
  if (call.has_attribute("sp")) {
    check(call.integer("sp") == std::ssize(go), "sp", "sp is {}; it must be the length of the lists, {}",
          call.integer("sp"), go.size());
  }

  Shape rows = {kUnknownDim};
  for (std::size_t i = 0; i < lse.size(); ++i) {
    if (lse[i].shape() != rows)
      rows = check.shape("lse_shape", fmt::format("lse.{}", i), lse[i], "[N]", rows);
  }
  Shape output = {rows[0], kUnknownDim};
  for (std::size_t i = 0; i < go.size(); ++i) {
    if (go[i].dtype() != go[0].dtype()) {
      check.fail("go_dtype", "go.{} is {}; it must be {}, as go.0 is", i, to_string(go[i].dtype()),
                 to_string(go[0].dtype()));
    }
    if (go[i].shape() != output)
      output = check.shape("go_shape", fmt::format("go.{}", i), go[i], "[N, D]", output);
  }
  return {{go[0].dtype(), output}, {DType::Float32, {output[0]}, call.integer("update_type") == 1}};
}

void limits(const Call& call, Soc soc, LimitList& limit) {
  const Shape output = infer(call)[0].shape;
  limit.in_range("sp", std::ssize(call.list("go")), 1, soc == Soc::Ascend950 ? 16 : 128);
  limit.in_range("D", output[1], 8, 512);
  limit.multiple_of("D", output[1], 8);
  if (soc == Soc::Ascend910B) limit.in_range("N", output[0], 0, (1LL << 32) - 1);
}

}  // namespace

Signature signature() {
  return {
      .name = "AttentionUpdate",
      .summary = "Merges attention results over shards of the keys, by their log-sum-exps.",
      .inputs = {{"lse", {DType::Float32}, "[N]", Arity::List},
                 {.name = "go",
                  .dtypes = {DType::Float32, DType::Float16, DType::BFloat16},
                  .shape = "[N, D]",
                  .arity = Arity::List,
                  .alias = "localOut"}},
      .outputs = {{.name = "output", .type = "[N, D], as go", .alias = "out"},
                  {.name = "lse_m", .type = "float32 [N], if update_type is 1", .alias = "lseOut"}},
      .attributes = {{"update_type", AttributeType::Int, 0, "1 also produces lse_m"},
                     {"sp", AttributeType::Int, {}, "the number of shards; by default the lists' length"}},
      .chips = {Soc::Ascend950, Soc::Ascend910B}};
}

ShapeRules shape_rules() {
  return {.rules = {range_rule("update_type", "update_type", 0, 1),
                    {"list_lengths", "lse and go are equally long"},
                    {"sp", "sp is the length of the lists"},
                    {"lse_shape", "every lse is [N]"},
                    {"go_dtype", "every go has the same dtype"},
                    {"go_shape", "every go is [N, D]"}},
          .infer = output_types,
          .device_limits = limits};
}

}  // namespace npuref::rules::attention_update
