// The harness can fail: each test plants one fault in a copy of an operator and expects it to be found.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/infer/checker.h"
#include "npuref/properties/check.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/operators.h"

namespace npuref::properties {
namespace {

// A fault is a change to what the sound operator infers or computes.
struct Fault {
  std::string_view op;
  std::string_view name;
  std::string_view caught_by;
  void (*types)(const Call&, OutputTypes&) = nullptr;
  void (*values)(const Call&, std::span<Tensor>) = nullptr;
  std::string_view ignored_rule;
  std::int64_t most_elements = 200;  // in the inputs of the shrunk case
};

const Fault* planted = nullptr;

OutputTypes faulty_infer(const Call& call, const Checker& check) {
  OutputTypes types;
  try {
    types = get_operator(planted->op).rules->infer(call, check);
  } catch (const InvalidInput& error) {
    if (error.rule() != planted->ignored_rule) throw;
  }
  if (planted->types != nullptr) planted->types(call, types);
  return types;
}

void faulty_kernel(const Call& call, std::span<Tensor> outputs) {
  get_operator(planted->op).kernel(call, outputs);
  planted->values(call, outputs);
}

void change_values(Tensor& tensor, const std::function<double(double, std::int64_t)>& change) {
  std::vector<double> values = to_doubles(tensor);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = change(values[i], i);
  write_values(tensor, 0, values);
}

void leak_nan(Tensor& tensor) {
  const std::vector<double> values = to_doubles(tensor);
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
    change_values(tensor, [](double, std::int64_t) { return NAN; });
  }
}

void scale_first_output(const Call& /*call*/, std::span<Tensor> outputs) {
  change_values(outputs[0], [](double value, std::int64_t) { return value * 1.5; });
}

void leak_nan_in_first_output(const Call& /*call*/, std::span<Tensor> outputs) { leak_nan(outputs[0]); }

using C = const Call&;
using Types = OutputTypes&;
using Outputs = std::span<Tensor>;

const std::vector<Fault> kShapeFaults = {
    {"NsaCompress", "RowsAreTokens", "shape_matches",
     [](C call, Types t) { t[0].shape[0] = call.input("input").shape()[0]; }},
    {"NsaCompress", "AtLeastOneRow", "shape_matches",
     [](C, Types t) { t[0].shape[0] += t[0].shape[0] == 0 ? 1 : 0; }},
    {"NsaCompress", "AlwaysFloat16", "dtype_matches", [](C, Types t) { t[0].dtype = DType::Float16; }},
    {"NsaCompress", "HeadsNarrowedTo32Bits", "dynamic_consistent",
     [](C, Types t) { t[0].shape[1] = static_cast<std::uint32_t>(t[0].shape[1]); }},
    {.op = "NsaCompress",
     .name = "TrustsLengths",
     .caught_by = "refuses_invalid",
     .ignored_rule = "length_sum",
     .most_elements = 5000},
    {"AttentionWorkerCombine", "Fp8GivesFloat16", "dtype_matches",
     [](C call, Types t) {
       if (call.integer("token_dtype") > 1) t[0].dtype = DType::Float16;
     }},
    {"AttentionWorkerCombine", "WidthPaddedToEven", "shape_matches",
     [](C, Types t) { t[0].shape[1] += t[0].shape[1] % 2; }},
    {"AttentionWorkerCombine", "UnknownRankLeaks", "dynamic_consistent",
     [](C call, Types t) { t[0].shape[0] = call.input("expert_scales").shape()[0]; }},
    {"DynamicMxQuant", "FloorForCeiling", "shape_matches",
     [](C call, Types t) {
       const Shape& x = call.input("x").shape();
       if (call.integer("axis") == 0 && is_concrete(x))
         t[1].shape[0] = ceil_div(x[0] / call.integer("blocksize"), 2);
     }},
    {"DynamicMxQuant", "NoPairDim", "shape_matches", [](C, Types t) { t[1].shape.pop_back(); }},
    {"DynamicMxQuant", "E1M2GivesE2M1", "dtype_matches",
     [](C, Types t) {
       if (t[0].dtype == DType::Float4E1M2) t[0].dtype = DType::Float4E2M1;
     }},
    {"DynamicMxQuant", "RefusesHugeDims", "huge_shapes_are_inferred",
     [](C, Types t) {
       if (t[0].shape[0] > 1LL << 31) throw InvalidInput("DynamicMxQuant", "size", "too large");
     },
     nullptr, "", 1LL << 62},
    {"AttentionUpdate", "LseAsGo", "dtype_matches", [](C, Types t) { t[1].dtype = t[0].dtype; }},
    {"AttentionUpdate", "LseAlwaysProduced", "shape_matches", [](C, Types t) { t[1].produced = true; }},
    {"AttentionUpdate", "UnknownRowsAreOne", "dynamic_consistent",
     [](C, Types t) { t[0].shape[0] = std::abs(t[0].shape[0]); }},
    {"MhcPre", "AlwaysSquare", "shape_matches",
     [](C, Types t) {
       t[2].shape = t[1].shape;
       t[2].shape.push_back(t[1].shape.back());
     }},
    {"MhcPre", "InvRmsKeepsADim", "shape_matches", [](C, Types t) { t[3].shape.push_back(1); }},
    {"MhcPre", "HinIsFloat32", "dtype_matches", [](C, Types t) { t[0].dtype = DType::Float32; }},
    {"MhcPost", "ShapedAsHOut", "shape_matches",
     [](C call, Types t) { t[0].shape = call.input("h_out").shape(); }},
    {"MhcPost", "TypedAsHPost", "dtype_matches", [](C, Types t) { t[0].dtype = DType::Float32; }},
    {"MhcPost", "UnknownWidthIsOne", "dynamic_consistent",
     [](C, Types t) { t[0].shape.back() = std::abs(t[0].shape.back()); }},
    {"MhcSinkhorn", "StepsAlwaysProduced", "shape_matches", [](C, Types t) { t[1].produced = true; }},
    {"MhcSinkhorn", "OneStepAnIteration", "shape_matches", [](C, Types t) { t[2].shape[0] /= 2; }},
    {"MhcSinkhorn", "MultipliesUnknownDims", "dynamic_consistent",
     [](C, Types t) { t[1].shape[0] = std::abs(t[1].shape[0]); }},
    {"AntiMxQuant", "AlwaysBFloat16", "dtype_matches", [](C, Types t) { t[0].dtype = DType::BFloat16; }},
    {"AntiMxQuant", "Fp4CountedInBytes", "shape_matches",
     [](C call, Types t) {
       if (bit_width(call.input("x").dtype()) == 4 && t[0].shape.back() > 0) t[0].shape.back() *= 2;
     }},
    {.op = "AntiMxQuant",
     .name = "TrustsTheScales",
     .caught_by = "refuses_invalid",
     .ignored_rule = "mxscale_shape"},
    {"NsaCompressGrad", "ShapedAsOutputGrad", "shape_matches",
     [](C call, Types t) { t[0].shape = call.input("outputGrad").shape(); }},
    {"NsaCompressGrad", "WeightGradIsFloat32", "dtype_matches",
     [](C, Types t) { t[1].dtype = DType::Float32; }},
    {"NsaCompressGrad", "UnknownHeadsAreOne", "dynamic_consistent",
     [](C, Types t) { t[1].shape[1] = std::abs(t[1].shape[1]); }},
    {"MhcPreBackward", "AlwaysThreeAlphas", "shape_matches", [](C, Types t) { t[2].shape = {3}; }},
    {"MhcPreBackward", "GradGammaAlwaysProduced", "shape_matches", [](C, Types t) { t[4].produced = true; }},
    {"MhcPreBackward", "GradXIsFloat32", "dtype_matches", [](C, Types t) { t[0].dtype = DType::Float32; }},
    {"RmsNormDynamicMxQuant", "RstdLosesADim", "shape_matches", [](C, Types t) { t[2].shape.pop_back(); }},
    {"RmsNormDynamicMxQuant", "NoPairDim", "shape_matches", [](C, Types t) { t[1].shape.pop_back(); }},
    {"RmsNormDynamicMxQuant", "AlwaysE2M1", "dtype_matches",
     [](C, Types t) { t[0].dtype = DType::Float4E2M1; }},
};

// One for each kernel property and law. Laws must see their fault with no help from the reference's values.
const std::vector<Fault> kValueFaults = {
    {"NsaCompress", "Scaled", "kernels_match_reference", nullptr, scale_first_output},
    {"NsaCompress", "ScaledRows", "one_hot_weight_picks_rows", nullptr, scale_first_output},
    {"NsaCompress", "LeaksNaN", "poisoned_head_leaves_the_others", nullptr, leak_nan_in_first_output},
    {"NsaCompress", "OnlyFirstRowRight", "batch_equals_sequences_alone", nullptr,
     [](C, Outputs out) {
       const std::int64_t row = out[0].shape()[1] * out[0].shape()[2];
       change_values(out[0], [row](double value, std::int64_t i) { return i < row ? value : 0; });
     }},
    {"AttentionWorkerCombine", "Scaled", "zero_weights_leave_the_shared_expert", nullptr, scale_first_output},
    {"AttentionWorkerCombine", "LeaksNaN", "row_needs_only_its_own_tokens", nullptr,
     leak_nan_in_first_output},
    {"AttentionWorkerCombine", "KeepsTheContext", "returned_context_repeats_the_call", nullptr,
     [](C call, Outputs out) {
       std::ranges::copy(call.input("schedule_context").bytes(), out[2].mutable_bytes().begin());
     }},
    {"DynamicMxQuant", "Scaled", "dequantised_is_within_a_step", nullptr, scale_first_output},
    {"DynamicMxQuant", "LeaksNaN", "poisoned_block_leaves_the_others", nullptr,
     [](C, Outputs out) { leak_nan(out[1]); }},
    {"DynamicMxQuant", "NegativeAxisDiffers", "axis_equals_axis_minus_rank", nullptr,
     [](C call, Outputs out) {
       if (call.integer("axis") < 0) scale_first_output(call, out);
     }},
    {"AttentionUpdate", "Scaled", "split_attention_equals_whole", nullptr, scale_first_output},
    {"AttentionUpdate", "LeaksNaN", "poisoned_row_leaves_the_others", nullptr, leak_nan_in_first_output},
    {"AttentionUpdate", "LseChangesOutput", "update_type_leaves_the_output", nullptr,
     [](C call, Outputs out) {
       if (out[1].has_data()) scale_first_output(call, out);
     }},
    {"MhcPre", "LeaksNaN", "poisoned_token_leaves_the_others", nullptr, leak_nan_in_first_output},
    {"MhcPre", "ExtrasChangeHin", "out_flag_leaves_the_first_outputs", nullptr,
     [](C call, Outputs out) {
       if (out[3].has_data()) scale_first_output(call, out);
     }},
    {"MhcPre", "NoNorm", "coefficients_ignore_the_scale", nullptr,
     [](C call, Outputs out) {
       const std::vector<double> x = to_doubles(call.input("x"));
       change_values(out[1], [&](double value, std::int64_t) { return value * x[0]; });
     }},
    {"MhcPost", "Scaled", "permutation_moves_the_streams", nullptr, scale_first_output},
    {"MhcPost", "LeaksNaN", "poisoned_column_leaves_the_others", nullptr, leak_nan_in_first_output},
    {"MhcSinkhorn", "Scaled", "rows_and_columns_add_up_to_one", nullptr, scale_first_output},
    {"MhcSinkhorn", "StepsInOtherOrder", "token_alone_equals_token_in_batch", nullptr,
     [](C, Outputs out) { std::ranges::reverse(out[1].as_mutable<float>()); }},
    {"AntiMxQuant", "Scaled", "one_scale_rules_one_block", nullptr, scale_first_output},
    {"NsaCompressGrad", "Scaled", "both_gradients_give_the_same_total", nullptr, scale_first_output},
    {"MhcPreBackward", "GradPhiScaled", "scalings_have_the_right_slopes", nullptr,
     [](C call, Outputs out) { scale_first_output(call, out.subspan(1)); }},
    {"MhcPreBackward", "GradXAlongX", "scalings_have_the_right_slopes", nullptr,
     [](C call, Outputs out) {
       const std::vector<double> x = to_doubles(call.input("x"));
       change_values(out[0], [&](double value, std::int64_t i) { return value + x[i] / 8; });
     }},
    {"MhcPreBackward", "Scaled", "no_gradient_leaves_grad_x_post", nullptr, scale_first_output},
    {"RmsNormDynamicMxQuant", "FixedScales", "doubling_moves_only_the_scales", nullptr,
     [](C, Outputs out) { std::ranges::fill(out[1].as_mutable<std::uint8_t>(), 127); }},
    {"RmsNormDynamicMxQuant", "LeaksNaN", "poisoned_row_leaves_the_others", nullptr,
     [](C, Outputs out) { leak_nan(out[1]); }},
};

// Not counting the schedule context, whose size is fixed.
std::int64_t elements_in(const verify::Finding& finding) {
  std::int64_t total = 0;
  const nlohmann::json inputs = nlohmann::json::parse(finding.case_json)["inputs"];
  for (const auto& [name, input] : inputs.items()) {
    const Shape shape = input["shape"];
    if (name != "schedule_context" && is_concrete(shape)) total += element_count(shape);
  }
  return total;
}

const verify::Finding* find(const verify::Result& result, std::string_view property) {
  const auto found = std::ranges::find(result.findings, property, &verify::Finding::property);
  return found == result.findings.end() ? nullptr : &*found;
}

class PlantedFault : public testing::TestWithParam<Fault> {};

TEST_P(PlantedFault, IsCaughtShrunkAndReplayed) {
  planted = &GetParam();
  const Operator& sound = get_operator(planted->op);
  ShapeRules rules = *sound.rules;
  rules.infer = faulty_infer;
  Operator faulty = sound;
  faulty.rules = rules;
  // Wrongly inferred outputs could be too small for a kernel.
  faulty.kernel = planted->values != nullptr ? Kernel(faulty_kernel) : Kernel();

  const verify::Result result = check_operator(faulty, {.cases = 200});
  const verify::Finding* finding = find(result, planted->caught_by);
  ASSERT_NE(finding, nullptr);
  EXPECT_LE(elements_in(*finding), planted->most_elements) << finding->case_text;

  const cases::Tape tape = cases::parse_tape(finding->replay.substr(finding->replay.rfind(' ') + 1));
  EXPECT_NE(find(check_operator(faulty, {.replay = tape}), planted->caught_by), nullptr);
  EXPECT_EQ(check_operator(sound, {.replay = tape}).verdict(), verify::Verdict::Pass);
}

std::string name_of(const testing::TestParamInfo<Fault>& test) {
  return std::string(test.param.op) + "_" + std::string(test.param.name);
}

INSTANTIATE_TEST_SUITE_P(Shapes, PlantedFault, testing::ValuesIn(kShapeFaults), name_of);
INSTANTIATE_TEST_SUITE_P(Values, PlantedFault, testing::ValuesIn(kValueFaults), name_of);

TEST(PlantedKernel, UnwrittenByteIsCaught) {
  const Operator& sound = get_operator("AttentionUpdate");
  Operator faulty = sound;
  faulty.kernel = [&](const Call& call, Outputs outputs) {
    const Tensor before = outputs[0].clone();
    sound.kernel(call, outputs);
    if (!before.bytes().empty()) outputs[0].mutable_bytes().back() = before.bytes().back();
  };
  EXPECT_NE(find(check_operator(faulty, {.cases = 20}), "kernels_are_repeatable"), nullptr);
}

TEST(PlantedLimit, StricterThanTheGeneratorIsCaught) {
  Operator faulty = get_operator("AttentionUpdate");
  ShapeRules rules = *faulty.rules;
  rules.device_limits = [](const Call& call, Soc, LimitList& limit) {
    limit.in_range("sp", call.integer("sp"), 1, 8);
  };
  faulty.rules = rules;
  EXPECT_NE(find(check_operator(faulty, {.cases = 50}), "chip_takes_its_cases"), nullptr);
}

TEST(PlantedReference, ThatThrowsOrLeavesAGapIsAShrunkFinding) {
  for (const bool throws : {true, false}) {
    Operator faulty = get_operator("AttentionUpdate");
    faulty.reference = [throws, sound = faulty.reference](const Call& call, reference::Sink& sink) {
      if (call.list("go").size() < 3 || call.input("go").size() == 0) return sound(call, sink);
      if (throws) throw std::out_of_range("too many shards");
      sink.declare(0, call.input("go").dtype(), call.input("go").shape());
    };
    const verify::Result result = check_operator(faulty, {.cases = 50});
    const verify::Finding* finding = find(result, "reference_completes");
    ASSERT_NE(finding, nullptr);
    EXPECT_EQ(elements_in(*finding), 6) << finding->case_text;
    EXPECT_NE(finding->replay, "");
  }
}

}  // namespace
}  // namespace npuref::properties
