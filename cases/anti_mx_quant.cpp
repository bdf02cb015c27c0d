#include <cmath>

#include "npuref/cases/families.h"
#include "npuref/core/float_format.h"

namespace npuref::cases::anti_mx_quant {
namespace {

std::size_t axis_of(const Call& call) {
  const std::size_t rank = call.input("x").shape().size();
  return (call.integer("axis") + rank) % rank;
}
std::int64_t length_of(const Call& call) { return call.input("x").shape()[axis_of(call)]; }

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const DType dtype =
      choices.pick({DType::Float8E4M3, DType::Float8E5M2, DType::Float4E2M1, DType::Float4E1M2});
  call.set_attribute(
      "dst_type", static_cast<std::int64_t>(choices.pick({DType::BFloat16, DType::Float16, DType::Float32})));
  Shape shape(choices.pick({1, 2, 2, 2, 3, 3, 4, 7}));
  const std::int64_t last = std::ssize(shape) - 1;
  const std::int64_t axis = last - choices.below(dims.on_chip() ? 1 : shape.size());
  call.set_attribute("axis", choices.one_in(2) ? axis : axis - std::ssize(shape));
  shape[axis] = draw_block_length(choices, envelope, dims);
  for (std::int64_t other = last; other >= 0; --other) {
    if (other != axis) shape[other] = dims.draw_or_zero(other == last ? 70 : 4);
  }
  if (dims.on_chip() && bit_width(dtype) == 4) shape.back() += shape.back() % 2;
  set_type(call, "x", dtype, shape);
  shape[axis] = ceil_div(shape[axis], 64);
  set_type(call, "mxscale", DType::Float8E8M0, joined(shape, {2}));
}

std::uint8_t draw_scale(Pattern pattern, Random& random, const FloatFormat& from, const FloatFormat& to) {
  // The code that takes x's largest value to 2^exponent, or up to `spread` below.
  const auto reaching = [&](int exponent, std::uint32_t spread) {
    return std::clamp<int>(127 + exponent - std::ilogb(from.max()) - static_cast<int>(random.below(spread)),
                           0, 254);
  };
  switch (pattern) {
    case Pattern::Ones: return 127;
    case Pattern::Huge: return reaching(std::ilogb(to.max()) + 2, 5);
    case Pattern::Ties:
    case Pattern::Tiny: return reaching(std::ilogb(to.min_normal()) + 2, 12);
    case Pattern::Special: return random.below(8) == 0 ? kE8M0NaN : random.below(8) == 0 ? 0 : reaching(4, 8);
    case Pattern::Wide: return reaching(std::ilogb(to.max()) - 1, 2 * to.bias);
    case Pattern::Codes: return random.below(256);
    default: return reaching(4, 8);
  }
}

void fill(Pattern pattern, Random& random, Call& call) {
  const FloatFormat& from = *float_format(call.input("x").dtype());
  const FloatFormat& to = *float_format(static_cast<DType>(call.integer("dst_type")));
  const bool any_code = pattern == Pattern::Special || pattern == Pattern::Codes;
  fill_input(call, "x", [&](std::int64_t) -> double {
    if (pattern <= Pattern::Integers || pattern == Pattern::Sparse) return draw_value(pattern, random, {});
    const std::uint32_t sign = pattern == Pattern::Positive ? 0 : random.below(2) * from.sign_bit();
    return from.decode(sign | random.below(any_code ? from.sign_bit() : from.max_code + 1));
  });
  fill_input(call, "mxscale", [&](std::int64_t) {
    return decode_e8m0(draw_scale(pattern_of_part(pattern, random), random, from, to));
  });
}

Plan plan(const Recipes& quant) {
  const auto matrix = [](const std::string& conditions) { return "x.rank=2 " + conditions; };
  return {
      .ordinary = {matrix("x=e4m3 rows=8 length=7168"), matrix("x=e2m1 rows=8 length=7168"),
                   matrix("x=e4m3 rows=1 length=4096"), matrix("x=e5m2 rows=4 length=4096"),
                   matrix("x=e1m2 rows=4 length=2048"), matrix("x=e4m3 dst_type=float16 rows=4 length=4096"),
                   matrix("x=e4m3 dst_type=float32 rows=4 length=4096"),
                   matrix("x=e2m1 dst_type=float16 rows=4 length=2048"),
                   "x.rank=3 x=e4m3 x[0]=2 x[1]=16 x[2]=2048", matrix("x=e2m1 rows=264 length=4096"),
                   matrix("x=e4m3 rows=1056 length=2048")},
      .choices = {{"x=e4m3", "x=e5m2", "x=e2m1", "x=e1m2"},
                  {"dst_type=bfloat16", "dst_type=float16", "dst_type=float32"},
                  {"axis_kind=last", "axis_kind=first", "axis_kind=middle"},
                  {"axis=..-1", "axis=0.."},
                  {"x.rank=1", "x.rank=2", "x.rank=3.."},
                  {"length=64..%64", "length=%64+32", "length=%32+6"},
                  {"rows=1 length=1..", "rows=2..64 length=1..512", "rows=513.. length=1..256",
                   "rows=65.. length=2048.."}},
      .large = {matrix("x=e4m3 rows=4096 length=7168"),
                matrix("x=e2m1,e5m2 dst_type=0..27 rows=4096 length=2880"), matrix("rows=65536 length=128")},
      .huge = matrix("x=e4m3 length=7168"),
      .quantities = borrowed(quant.plan.quantities, &Quantity::name, {"length", "rows", "axis_kind"})};
}

std::vector<EdgeClass> edges(const Recipes& quant) {
  using R = const Recipe&;
  std::vector<EdgeClass> own = block_edges([](R r) { return length_of(r.call); });
  for (const DType dtype : {DType::Float8E4M3, DType::Float8E5M2, DType::Float4E2M1, DType::Float4E1M2})
    own.push_back(
        {"from " + std::string(to_string(dtype)), [=](R r) { return r.call.input("x").dtype() == dtype; }});
  for (const DType dtype : {DType::BFloat16, DType::Float16, DType::Float32})
    own.push_back({"to " + std::string(to_string(dtype)),
                   [=](R r) { return r.call.integer("dst_type") == static_cast<int>(dtype); }});
  own.push_back({"FP4 with an odd last dim", [](R r) {
                   return bit_width(r.call.input("x").dtype()) == 4 && dim_of(r, "x", -1) % 2 == 1;
                 }});
  return borrowed(
      quant.edges, &EdgeClass::name,
      {"last axis", "other axis", "negative axis", "rank 1", "rank 7", "over 4096 lines", "zero dim"}, own);
}

void break_dst_type(Choices& choices, Call& call) {
  call.set_attribute("dst_type", choices.pick<std::int64_t>({2, 11, 35, 36, 40, -1, kWrap32 + 27}));
}

}  // namespace

Recipes recipes() {
  const Recipes quant = dynamic_mx_quant::recipes();
  return {.draw = draw,
          .fill = fill,
          .edges = edges(quant),
          .breakers = borrowed(quant.breakers, &Breaker::rule, {"axis"},
                               {{"dst_type", break_dst_type}, reshaping("mxscale_shape", "mxscale")}),
          .plan = plan(quant)};
}

}  // namespace npuref::cases::anti_mx_quant
