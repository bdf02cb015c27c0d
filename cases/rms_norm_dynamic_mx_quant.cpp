#include <cmath>

#include "npuref/cases/families.h"
#include "npuref/core/float_format.h"

namespace npuref::cases::rms_norm_dynamic_mx_quant {
namespace {

DType dst_type_of(const Call& call) { return static_cast<DType>(call.integer("dst_type")); }
std::int64_t length_of(const Call& call) { return call.input("x").shape().back(); }
std::int64_t rows_of(const Call& call) {
  return element_count(std::span(call.input("x").shape()).first(call.input("x").shape().size() - 1));
}

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const DType dtype = choices.pick({DType::BFloat16, DType::Float16});
  const DType weights = choices.pick({dtype, DType::Float32});
  const bool has_beta = choices.one_in(2);
  const DType dst =
      choices.pick({DType::Float4E2M1, DType::Float8E4M3, DType::Float8E5M2, DType::Float4E1M2});
  const bool fp8 = bit_width(dst) == 8;
  const char* const mode = choices.pick({"rint", "round", "floor"});
  call.set_attribute("dst_type", static_cast<std::int64_t>(dst))
      .set_attribute("round_mode", fp8 && dims.on_chip() ? "rint" : mode);
  call.set_attribute("scale_alg", choices.one_in(2) && fp8 ? 1 : 0);
  call.set_attribute("epsilon", choices.pick({1e-6F, 1e-6F, 1e-5F, 0.5F, 0.0F}));
  call.set_attribute("output_rstd", choices.one_in(2));
  Shape shape(choices.pick({1, 2, 2, 2, 3, 3, 4, 7}));
  const bool empty = choices.one_in(32) && !dims.on_chip();
  shape.back() = draw_block_length(choices, envelope, dims);
  for (std::int64_t axis = std::ssize(shape) - 2; axis >= 0; --axis) shape[axis] = dims.draw_or_zero(5);
  if (dims.on_chip() && !fp8) shape.back() += shape.back() % 2;
  if (empty) shape.back() = 0;
  set_type(call, "x", dtype, shape);
  set_type(call, "gamma", weights, {shape.back()});
  if (has_beta) set_type(call, "beta", weights, {shape.back()});
}

// With rows of +-1 and no beta, the normalised row is gamma but for signs. So gamma is what reaches the
// quantiser's ties, the boundaries of its scale rules and the ends of its range.
double draw_gamma(Pattern pattern, Random& random, const Call& call, std::int64_t column,
                  std::uint64_t seed) {
  const FloatFormat& source = *float_format(call.input("x").dtype());
  const FloatFormat& target = *float_format(dst_type_of(call));
  Random of_block(seed + column / 32);
  const bool leads = column % 32 == 0;
  const double scale = power_of_two(static_cast<int>(of_block.below(8)) - 12);
  switch (pattern) {
    case Pattern::Ones: return 1;
    case Pattern::Integers: return 1 + random.below(3);
    case Pattern::Ties: {
      const std::uint32_t code = random.below(target.max_code);
      return scale * (leads ? target.max() : (target.decode(code) + target.decode(code + 1)) / 2);
    }
    case Pattern::Cancelling: {
      const double largest =
          source.decode(source.encode(of_block.below(2) == 0 ? 1 : 1.75) + of_block.below(3) - 1);
      return largest * (leads ? 1 : 0.99 * random.unit());
    }
    case Pattern::Wide: return bell(random) * power_of_two(static_cast<int>(of_block.below(20)) - 14);
    default: return 1 + bell(random) / 3;
  }
}

void fill(Pattern pattern, Random& random, Call& call) {
  const std::int64_t length = length_of(call);
  const bool through_gamma = pattern == Pattern::Ties || pattern == Pattern::Cancelling;
  // Squares, and their sum, must stay within float32.
  const DType dtype = call.input("x").dtype();
  const ExponentRange range = dtype == DType::BFloat16 ? ExponentRange{-40, 45} : full_range(dtype);
  std::uint32_t row_kind = 0;
  fill_input(call, "x", [&](std::int64_t i) -> double {
    if (i % length == 0) row_kind = random.below(12);
    if (through_gamma) return random.below(2) == 0 ? 16 : -16;
    if (row_kind == 11 && pattern > Pattern::Normal) return 0;
    switch (pattern) {
      // Around sqrt(epsilon), where it matters most.
      case Pattern::Tiny: return row_kind < 8 ? bell(random) * 0x1p-10 : draw_value(pattern, random, range);
      case Pattern::Special:
        if (row_kind < 3 && random.below(length) < 2)
          return row_kind == 0 ? NAN : (row_kind == 1 ? 1 : -1) * INFINITY;
        return bell(random);
      case Pattern::Codes:
        return bell(random) *
               power_of_two(range.low + static_cast<int>(random.below(range.high - range.low - 3)));
      default: return draw_value(pattern, random, range);
    }
  });
  const std::uint64_t seed = random.next();
  fill_input(call, "gamma",
             [&](std::int64_t column) { return draw_gamma(pattern, random, call, column, seed); });
  fill_input(call, "beta", [&](std::int64_t) {
    return through_gamma ? 0 : pattern == Pattern::Ones ? 1 : bell(random) / 4;
  });
}

Plan plan() {
  const auto usual = [](const std::string& conditions) {
    return "x.rank=2 x=bfloat16 gamma=bfloat16 " + conditions;
  };
  return {.ordinary = {usual("beta=none dst_type=e4m3 rows=8 length=7168"),
                       usual("beta=none dst_type=e4m3 scale_alg=1 rows=16 length=7168"),
                       usual("beta=none dst_type=e4m3 rows=1 length=4096"),
                       usual("beta=none dst_type=e2m1 rows=8 length=4096"),
                       usual("beta=none dst_type=e4m3 epsilon=1e-5 rows=32 length=1536"),
                       usual("beta=given dst_type=e4m3 rows=8 length=5120"),
                       usual("beta=none dst_type=e4m3 output_rstd=true rows=32 length=2048"),
                       "x.rank=2 x=bfloat16 gamma=float32 beta=none dst_type=e4m3 rows=8 length=4096",
                       "x.rank=2 x=float16 gamma=float16 beta=none dst_type=e4m3 rows=8 length=4096",
                       "x.rank=3 x=bfloat16 gamma=bfloat16 beta=none dst_type=e4m3 x[0]=2 x[1]=16 x[2]=2048",
                       usual("beta=none dst_type=e4m3 rows=528 length=4096")},
          .choices = {{"x=bfloat16", "x=float16"},
                      {"gamma=bfloat16,float16", "gamma=float32"},
                      {"beta=none", "beta=given"},
                      {"dst_type=e4m3", "dst_type=e5m2", "dst_type=e2m1", "dst_type=e1m2"},
                      {"round_mode=rint", "round_mode=round", "round_mode=floor"},
                      {"scale_alg=0", "scale_alg=1"},
                      {"output_rstd=false", "output_rstd=true"},
                      {"epsilon=1e-6", "epsilon=0.5"},
                      {"x.rank=1", "x.rank=2", "x.rank=3.."},
                      {"length=64..%64", "length=%64+32", "length=%32+6"},
                      {"rows=1 length=1..", "rows=2..64 length=1..512", "rows=513.. length=1..256",
                       "rows=65.. length=2048.."}},
          .large = {usual("beta=none dst_type=e4m3 rows=4096 length=7168"),
                    "x.rank=2 dst_type=35..41 scale_alg=0..1 rows=4096 length=2880",
                    "x.rank=2 dst_type=35..41 rows=64 length=131072"},
          .huge = usual("beta=none dst_type=e4m3 length=7168"),
          .quantities = {{"length", length_of}, {"rows", rows_of}}};
}

std::vector<EdgeClass> edges(const Recipes& quant) {
  using R = const Recipe&;
  std::vector<EdgeClass> own = block_edges([](R r) { return length_of(r.call); });
  own.insert(own.end(),
             {{"float32 gamma", [](R r) { return r.call.input("gamma").dtype() == DType::Float32; }},
              {"beta", [](R r) { return r.call.has_input("beta"); }},
              {"no beta", [](R r) { return !r.call.has_input("beta"); }},
              {"rstd", [](R r) { return r.call.flag("output_rstd"); }},
              {"scale rule A", [](R r) { return r.call.integer("scale_alg") == 0; }},
              {"scale rule B", [](R r) { return r.call.integer("scale_alg") == 1; }},
              {"large epsilon", [](R r) { return r.call.real("epsilon") > 0.1; }},
              {"zero epsilon", [](R r) { return r.call.real("epsilon") == 0; }},
              {"rows of over 16384", [](R r) { return length_of(r.call) > 16384; }},
              {"over 4096 rows", [](R r) { return rows_of(r.call) > 4096; }}});
  return borrowed(quant.edges, &EdgeClass::name,
                  {"bfloat16", "float16", "to e5m2", "to e4m3fn", "to e2m1", "to e1m2", "rint", "round",
                   "floor", "rank 1", "rank 7", "FP4 with an odd last dim", "zero dim"},
                  own);
}

void break_beta_shape(Choices& choices, Call& call) {
  const Tensor gamma = call.input("gamma");
  set_type(call, "beta", gamma.dtype(), other_shape(choices, gamma.shape()));
}

}  // namespace

Recipes recipes() {
  const Recipes quant = dynamic_mx_quant::recipes();
  return {.draw = draw,
          .fill = fill,
          .edges = edges(quant),
          .breakers = borrowed(quant.breakers, &Breaker::rule, {"dst_type", "round_mode", "scale_alg"},
                               {retyping("gamma_dtype", "gamma", "x"),
                                reshaping("gamma_shape", "gamma"),
                                retyping("beta_dtype", "beta", "gamma"),
                                {"beta_shape", break_beta_shape}}),
          .plan = plan()};
}

}  // namespace npuref::cases::rms_norm_dynamic_mx_quant
