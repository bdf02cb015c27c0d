// Your own operator in one file: y = x / sqrt(mean(x^2) + epsilon) * gamma, over the last dim.
//
//   rms_norm check                      shape rules against realized tensors, kernel against reference
//   rms_norm check --port ./my_port     your device code; `gen`, `compare`, `run` and `infer` work too
//   fuzz_rms_norm                       the same properties under libFuzzer
#include <npuref/cases/drawing.h>
#include <npuref/cli/main.h>
#include <npuref/core/convert.h>
#include <npuref/infer/checker.h>
#include <npuref/properties/fuzz.h>
#include <npuref/reference/formula.h>

#include <cmath>

namespace {

using namespace npuref;

const std::vector<DType> kFloats = {DType::BFloat16, DType::Float16, DType::Float32};

Signature signature() {
  return {.name = "RmsNorm",
          .summary = "Scales each row to a root mean square of 1, then by gamma.",
          .inputs = {{"x", kFloats, "[..., D]"}, {"gamma", kFloats, "[D]"}},
          .outputs = {{"y", "as x"}, {"rstd", "float32 [...]"}},
          .attributes = {{"epsilon", AttributeType::Float, 1e-6, "added to the mean square"}}};
}

// One valid call's types and attributes. Discrete choices come first, and choice 0 is the simplest.
void draw(cases::Choices& choices, const cases::Envelope& envelope, Call& call) {
  const DType dtype = choices.pick_from(kFloats);
  call.set_attribute("epsilon", choices.pick({1e-6, 1e-5, 0.25}));
  Shape shape(choices.pick({2, 2, 1, 3, 4}));
  cases::Dims dims(choices, envelope);
  shape.back() = dims.draw(1, 100);
  for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) shape[axis] = dims.draw_or_zero(6);
  cases::set_type(call, "x", dtype, shape);
  cases::set_type(call, "gamma", dtype, {shape.back()});
}

// The formula. The error that a correct float32 device may have, and the outputs' shapes, follow from it.
void formula(const Call& call, reference::Sink& sink) {
  using namespace reference;
  const Tensor& input = call.input("x");
  const Values gamma = values_of(call.input("gamma"));
  for_each_row(sink, leading_dims(input, 1), gamma.size(), [&](Row& row) {
    const Values x = row.of(input);
    const Bounded rstd = inverse_sqrt(mean(x.square()) + call.real("epsilon"));
    row.put({0, input.dtype()}, x * rstd * gamma);
    row.put({1}, rstd);
  });
}

// Optional: the shape function. A dim may be -1 (unknown), and the whole shape [-2] (unknown rank).
OutputTypes output_types(const Call& call, const Checker& check) {
  const Tensor& x = call.input("x");
  const std::int64_t width = check.shape("gamma_shape", "gamma", call.input("gamma"), "[D]", {dim(x, -1)})[0];
  check(width != 0, "empty_row", "x has shape {}; D must be positive", x.shape());
  const Shape rows = is_unknown_rank(x.shape()) ? unknown_rank() : reference::leading_dims(x, 1);
  return {{x.dtype(), x.shape()}, {DType::Float32, rows}};
}

void break_gamma(cases::Choices& choices, Call& call) {
  cases::set_shape(call, "gamma", cases::other_shape(choices, call.input("gamma").shape()));
}

void break_width(cases::Choices& /*choices*/, Call& call) {
  cases::set_shape(call, "x", {2, 0});
  cases::set_shape(call, "gamma", {0});
}

// Optional: a CPU kernel, here in plain float32.
void kernel(const Call& call, std::span<Tensor> outputs) {
  std::vector<float> gamma(call.input("gamma").size());
  read_values(call.input("gamma"), 0, gamma);
  std::vector<float> x(gamma.size());
  std::vector<double> y(gamma.size());
  for (std::int64_t row = 0; row < outputs[1].size(); ++row) {
    read_values(call.input("x"), row * std::ssize(x), x);
    float squares = 0;
    for (const float value : x) squares += value * value;
    const float rstd = 1 / std::sqrt(squares / static_cast<float>(x.size()) + call.real("epsilon"));
    for (std::size_t d = 0; d < x.size(); ++d) y[d] = x[d] * rstd * gamma[d];
    write_values(outputs[0], row * std::ssize(y), y);
    outputs[1].as_mutable<float>()[row] = rstd;
  }
}

const Operator kRmsNorm{
    .signature = signature(),
    .cases = cases::Recipes{.draw = draw,
                            .breakers = {{"gamma_shape", break_gamma}, {"empty_row", break_width}},
                            .plan = {.ordinary = {"x=bfloat16 x.rank=2 x[0]=32 x[1]=4096"}}},
    .reference = formula,
    .rules = ShapeRules{.rules = {rank_rule("x_rank", "x", 1, 8),
                                  {"gamma_shape", "gamma is [D]"},
                                  {"empty_row", "D is positive"}},
                        .infer = output_types},
    .kernel = kernel};

}  // namespace

#ifdef FUZZ_TARGET
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return npuref::properties::fuzz(kRmsNorm, {data, size});
}
#else
int main(int argc, char** argv) { return npuref::cli::main(argc, argv, {&kRmsNorm, 1}); }
#endif
