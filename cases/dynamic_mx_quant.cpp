#include <algorithm>
#include <cmath>

#include "npuref/cases/drawing.h"
#include "npuref/core/float_format.h"

namespace npuref::cases::dynamic_mx_quant {
namespace {

DType dst_type_of(const Call& call) { return static_cast<DType>(call.integer("dst_type")); }

void draw_attributes(Choices& choices, bool on_chip, Call& call) {
  const DType dst = choices.pick(
      {DType::Float4E2M1, DType::Float8E4M3, DType::Float8E5M2, DType::Float4E1M2, DType::Float4E2M1});
  const bool fp8 = bit_width(dst) == 8;
  const char* const mode = choices.pick({"rint", "round", "floor"});
  const std::int64_t algorithm = !choices.one_in(2) ? 0 : fp8 ? 1 : dst == DType::Float4E2M1 ? 2 : 0;
  float range = choices.pick({0.0F, 6.0F, 7.0F, 7.0F, 12.0F, 10.0F, 6.1F, 9.3F});
  if (choices.one_in(8) && !on_chip) range = choices.pick({1.0F, 1e-30F, 1e30F, 1e-44F});
  // Other algorithms must ignore it.
  if (!choices.one_in(8) && algorithm != 2) range = 0;
  const float low_bound = choices.pick({0.0F, 0.0F, 1.0F, 1e-4F, 448.0F, 3e4F});
  call.set_attribute("dst_type", static_cast<std::int64_t>(dst)).set_attribute("scale_alg", algorithm);
  call.set_attribute("round_mode", fp8 && on_chip ? "rint" : mode).set_attribute("dst_type_max", range);
  call.set_attribute("max_low_bound", algorithm == 1 ? low_bound : 0.0F);
}

std::int64_t draw_blocksize(Choices& choices, const Envelope& envelope, DType dtype, const Call& call) {
  const bool usual = choices.below(16) < 7;
  const auto multiple = [&] { return draw_extent(choices, 1, envelope.size == Size::Tiny ? 4 : 32, 32); };
  if (envelope.soc != Soc::Any) {
    const std::int64_t blocksize = 32 * multiple();
    return usual || dtype == DType::Float32 || call.integer("scale_alg") == 2 ? 32 : blocksize;
  }
  const std::int64_t blocksize = choices.number(1, kInt64Max, [&] {
    const std::uint32_t kind = choices.below(9);
    if (kind == 8) return choices.pick({kWrap32, kWrap32 + 32, kInt64Max});
    return kind < 4 ? 32 * multiple() : draw_extent(choices, 1, 50);
  });
  return usual ? 32 : blocksize;
}

// Whole blocks, or one element either side of them, or a block's fraction.
std::int64_t sample_length(Choices& choices, const Dims& dims, std::int64_t blocksize) {
  const std::int64_t unit = blocksize > 1024 ? 32 : blocksize;
  const std::int64_t blocks =
      draw_extent(choices, 1, std::min(dims.left() / unit, choices.one_in(4) ? kInt64Max : 5));
  const std::int64_t part = choices.between(0, unit - 1);
  const std::int64_t length = blocks * unit + choices.pick<std::int64_t>({0, 1, -1, -part, -part});
  return choices.one_in(6) ? choices.between(1, 31) : length;
}

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const DType dtype = choices.pick({DType::BFloat16, DType::Float16, DType::Float32});
  draw_attributes(choices, dims.on_chip(), call);
  const std::int64_t blocksize = draw_blocksize(choices, envelope, dtype, call);
  Shape shape(choices.pick({1, 2, 2, 2, 3, 3, 4, 5, 6, 7}));
  const std::int64_t axis = std::ssize(shape) - 1 - choices.below(shape.size());
  call.set_attribute("axis", choices.one_in(2) ? axis : axis - std::ssize(shape));
  call.set_attribute("blocksize", blocksize);
  const bool empty = choices.one_in(32) && !dims.on_chip();
  shape[axis] = dims.draw_by([&] { return sample_length(choices, dims, blocksize); });
  for (std::int64_t other = std::ssize(shape) - 1; other >= 0; --other) {
    if (other != axis) shape[other] = dims.draw_or_zero(other + 1 == std::ssize(shape) ? 140 : 4);
  }
  if (empty) shape[axis] = 0;
  if (envelope.size == Size::Unrealizable && shape.size() == 1 && choices.one_in(4)) shape[0] = kInt64Max;
  if (dims.on_chip() && dtype == DType::Float32) shape[axis] = std::max<std::int64_t>(shape[axis], 32);
  if (dims.on_chip() && bit_width(dst_type_of(call)) == 4)
    shape.back() = std::max<std::int64_t>(shape.back() / 2 * 2, 2);
  set_type(call, "x", dtype, shape);
}

std::size_t axis_of(const Call& call) {
  const std::size_t rank = call.input("x").shape().size();
  return (call.integer("axis") + rank) % rank;
}

std::int64_t inner_of(const Call& call) {
  return element_count(std::span(call.input("x").shape()).subspan(axis_of(call) + 1));
}

// Draws elements block by block, as the scale follows from a block's largest one.
class BlockData {
 public:
  BlockData(Pattern pattern, Random& random, const Call& call)
      : pattern_(pattern),
        random_(random),
        seed_(random.next()),
        source_(*float_format(call.input("x").dtype())),
        target_(*float_format(dst_type_of(call))),
        range_(full_range(call.input("x").dtype())),
        dst_type_max_(call.real("dst_type_max") >= 6 && call.real("dst_type_max") <= 12
                          ? call.real("dst_type_max")
                          : 6) {}

  double element(std::int64_t block, std::int64_t position, std::int64_t block_length) {
    Random shared(seed_ + block);
    const bool is_largest = shared.below(block_length) == position;
    // Most faults in a scale rule show only on a maximum at a boundary.
    const bool at_boundary = pattern_ > Pattern::Normal && shared.below(5) == 0;
    const Pattern pattern = at_boundary ? Pattern::Cancelling : pattern_of_part(pattern_, shared);
    const std::uint32_t kind = shared.below(16);
    if (kind == 0 && pattern != Pattern::Ones) return random_.below(2) == 0 ? 0.0 : -0.0;
    const double sign = random_.below(2) == 0 ? 1 : -1;
    switch (pattern) {
      case Pattern::Ties:
        return sign * scaled(is_largest ? target_.max() : tie(), -8 + static_cast<int>(shared.below(8)));
      case Pattern::Cancelling: {
        const double largest = boundary(shared);
        return sign * (is_largest ? largest : largest * 0.99 * random_.unit());
      }
      case Pattern::Wide:
        return bell(random_) *
               power_of_two(range_.low + static_cast<int>(shared.below(range_.high - range_.low - 3)));
      case Pattern::Tiny:
        return bell(random_) * power_of_two(range_.low + static_cast<int>(shared.below(28)));
      // Next to a huge maximum, the quotient of a tiny element underflows.
      case Pattern::Huge:
        if (is_largest && kind < 4) return sign * source_.max();
        return draw_value(is_largest || kind < 10 ? pattern : Pattern::Codes, random_, range_);
      case Pattern::Special:
        if (is_largest && kind < 7) return kind < 4 ? NAN : sign * INFINITY;
        return bell(random_);
      default: return draw_value(pattern, random_, range_);
    }
  }

 private:
  // Half way between two codes of the target.
  double tie() {
    const std::uint32_t code = random_.below(target_.max_code);
    return (target_.decode(code) + target_.decode(code + 1)) / 2;
  }

  // Mostly the value itself, else a neighbour of it in x's dtype.
  double scaled(double value, int exponent) {
    const bool is_max = value == target_.max();
    const int step = is_max || random_.below(2) == 0 ? 0 : static_cast<int>(random_.below(3)) - 1;
    return source_.decode(std::max<std::uint32_t>(source_.encode(value * power_of_two(exponent)), 1) + step);
  }

  // Within two ulps of where some scale rule, or a narrowing before it, changes its mind.
  double boundary(Random& shared) const {
    const std::array significands = {1.0,  1.0,  1.5,           1.5 + 0x1p-8, 1.5 + 0x1p-7,
                                     1.75, 1.75, 1.75 + 0x1p-8, 2 - 0x1p-8,   dst_type_max_ / 8};
    const double significand = significands[shared.below(significands.size())];
    // Scale codes near 0, where blocks are flushed, and the top of the range have rules of their own.
    const int lowest_code = std::ilogb(target_.max()) - 129 + static_cast<int>(shared.below(4));
    const int ordinary = -10 + static_cast<int>(shared.below(24));
    const std::array exponents = {ordinary, ordinary, ordinary,
                                  lowest_code < range_.low ? ordinary : lowest_code, range_.high};
    const double value = significand * power_of_two(exponents[shared.below(exponents.size())]);
    return source_.decode(source_.encode(value) + shared.below(5) - 2);
  }

  Pattern pattern_;
  Random& random_;
  std::uint64_t seed_;
  const FloatFormat& source_;
  const FloatFormat& target_;
  ExponentRange range_;
  double dst_type_max_;
};

void fill(Pattern pattern, Random& random, Call& call) {
  const Tensor x = call.input("x");
  const std::int64_t length = x.shape()[axis_of(call)];
  const std::int64_t inner = x.size() == 0 ? 0 : inner_of(call);
  const std::int64_t blocksize = call.integer("blocksize");
  BlockData data(pattern, random, call);
  call.set_input("x", generate(x, [&](std::int64_t i) {
                   const std::int64_t row = i / inner % length;
                   const std::int64_t position = row % blocksize;
                   return data.element(i - position * inner, position,
                                       std::min(blocksize, length - (row - position)));
                 }));
}

std::int64_t length_of(const Call& call) { return call.input("x").shape()[axis_of(call)]; }
std::int64_t length_of(const Recipe& r) { return length_of(r.call); }
std::int64_t blocks_of(const Recipe& r) { return ceil_div(length_of(r), r.call.integer("blocksize")); }
bool on_last_axis(const Recipe& r) { return axis_of(r.call) + 1 == r.call.input("x").shape().size(); }
bool is_short(const Recipe& r) { return !on_last_axis(r) && length_of(r) < 32; }

// 'A' to 'D', as in the docs.
char rule_of(const Call& call) {
  const float range = call.real("dst_type_max");
  const std::int64_t algorithm = call.integer("scale_alg");
  return static_cast<char>('A' + algorithm +
                           (algorithm == 2 && range != 0 && range != 6 && range != 7 ? 1 : 0));
}

// With enough blocks that most boundaries of the rule have a maximum beside them.
bool tests_boundaries(const Recipe& r, char rule, DType dtype) {
  return rule_of(r.call) == rule && r.pattern > Pattern::Normal && r.call.input("x").dtype() == dtype &&
         r.call.input("x").size() / 64 >= std::min(r.call.integer("blocksize"), length_of(r));
}

std::vector<Quantity> quantities() {
  using C = const Call&;
  return {
      {"length", [](C call) { return length_of(call); }},
      {"rows", [](C call) { return call.input("x").size() / std::max<std::int64_t>(length_of(call), 1); }},
      {"blocks", [](C call) { return ceil_div(length_of(call), call.integer("blocksize")); }},
      {"tail", [](C call) { return length_of(call) % call.integer("blocksize"); }},
      {"scale_rule", [](C call) { return std::string(1, rule_of(call)); }},
      {"axis_kind",
       [](C call) {
         return axis_of(call) + 1 == call.input("x").shape().size() ? "last"
                : axis_of(call) == 0                                ? "first"
                                                                    : "middle";
       }},
  };
}

Plan plan() {
  const auto matrix = [](const std::string& conditions) { return "x.rank=2 " + conditions; };
  return {.ordinary = {matrix("x=bfloat16 dst_type=e4m3 rows=8 length=7168"),
                       matrix("x=bfloat16 dst_type=e2m1 rows=8 length=7168"),
                       matrix("x=bfloat16 dst_type=e4m3 scale_alg=1 rows=16 length=7168"),
                       matrix("x=bfloat16 dst_type=e4m3 rows=1 length=4096"),
                       matrix("x=bfloat16 dst_type=e2m1 round_mode=round rows=16 length=4096"),
                       matrix("x=bfloat16 dst_type=e2m1 round_mode=floor rows=4 length=2048"),
                       matrix("x=bfloat16 dst_type=e2m1 scale_alg=2 rows=4 length=4096"),
                       matrix("x=bfloat16 dst_type=e5m2 rows=4 length=4096"),
                       matrix("x=bfloat16 dst_type=e5m2 scale_alg=1 rows=4 length=2048"),
                       matrix("x=bfloat16 dst_type=e1m2 rows=4 length=2048"),
                       matrix("x=float16 dst_type=e4m3 rows=8 length=4096"),
                       matrix("x=float16 dst_type=e4m3 scale_alg=1 rows=4 length=5120"),
                       matrix("x=float16 dst_type=e2m1 rows=4 length=4096"),
                       matrix("x=float16 dst_type=e5m2 rows=4 length=2048"),
                       matrix("x=float32 dst_type=e4m3 rows=4 length=4096"),
                       matrix("x=float32 dst_type=e2m1 rows=4 length=2048"),
                       "x.rank=3 x=bfloat16 dst_type=e4m3 x[0]=2 x[1]=16 x[2]=2048",
                       matrix("x=bfloat16 dst_type=e4m3 axis=0 x[0]=1024 x[1]=128"),
                       "x.rank=3 x=bfloat16 dst_type=e4m3 axis=-2 x[0]=2 x[1]=512 x[2]=128",
                       matrix("x=bfloat16 dst_type=e2m1 rows=264 length=4096"),
                       matrix("x=bfloat16 dst_type=e4m3 rows=1056 length=4096")},
          .choices = {{"x=bfloat16", "x=float16", "x=float32"},
                      {"dst_type=e4m3", "dst_type=e5m2", "dst_type=e2m1", "dst_type=e1m2"},
                      {"round_mode=rint", "round_mode=round", "round_mode=floor"},
                      {"scale_rule=A", "scale_rule=B", "scale_rule=C", "scale_rule=D"},
                      {"axis_kind=last", "axis_kind=first", "axis_kind=middle"},
                      {"axis=..-1", "axis=0.."},
                      {"x.rank=1", "x.rank=2", "x.rank=3", "x.rank=4.."},
                      {"blocksize=32", "blocksize=64", "blocksize=96..256"},
                      {"tail=0 blocks=%2", "tail=0 blocks=%2+1", "tail=1.."},
                      {"rows=1 length=1..", "rows=2..64 length=1..512", "rows=513.. length=1..256",
                       "rows=65.. length=2048.."}},
          .large = {matrix("x=bfloat16,float16 dst_type=35..41 scale_alg=0..2 rows=4096 length=7168"),
                    "x.rank=3 dst_type=35..41 axis=1 x[0]=8 x[1]=2048 x[2]=1408",
                    matrix("dst_type=35..41 rows=65536 length=128")},
          .huge = matrix("x=bfloat16 dst_type=e4m3 length=7168"),
          .quantities = quantities()};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"bfloat16", [](R r) { return r.call.input("x").dtype() == DType::BFloat16; }},
      {"float16", [](R r) { return r.call.input("x").dtype() == DType::Float16; }},
      {"float32", [](R r) { return r.call.input("x").dtype() == DType::Float32; }},
      {"to e5m2", [](R r) { return dst_type_of(r.call) == DType::Float8E5M2; }},
      {"to e4m3fn", [](R r) { return dst_type_of(r.call) == DType::Float8E4M3; }},
      {"to e2m1", [](R r) { return dst_type_of(r.call) == DType::Float4E2M1; }},
      {"to e1m2", [](R r) { return dst_type_of(r.call) == DType::Float4E1M2; }},
      {"rint", [](R r) { return r.call.text("round_mode") == "rint"; }},
      {"round", [](R r) { return r.call.text("round_mode") == "round"; }},
      {"floor", [](R r) { return r.call.text("round_mode") == "floor"; }},
      {"scale rule A", [](R r) { return rule_of(r.call) == 'A'; }},
      {"scale rule B", [](R r) { return rule_of(r.call) == 'B'; }},
      {"scale rule C", [](R r) { return rule_of(r.call) == 'C'; }},
      {"scale rule D", [](R r) { return rule_of(r.call) == 'D'; }},
      {"rule C with range 7", [](R r) { return rule_of(r.call) == 'C' && r.call.real("dst_type_max") == 7; }},
      {"rule A at float32 boundaries", [](R r) { return tests_boundaries(r, 'A', DType::Float32); }},
      {"rule B at float32 boundaries",
       [](R r) { return tests_boundaries(r, 'B', DType::Float32) && r.call.real("max_low_bound") == 0; }},
      {"rule B at bfloat16 boundaries",
       [](R r) { return tests_boundaries(r, 'B', DType::BFloat16) && r.call.real("max_low_bound") == 0; }},
      {"rule D at float32 boundaries", [](R r) { return tests_boundaries(r, 'D', DType::Float32); }},
      {"rule C narrowing float32", [](R r) { return tests_boundaries(r, 'C', DType::Float32); }},
      {"rule C narrowing float16", [](R r) { return tests_boundaries(r, 'C', DType::Float16); }},
      {"rule C on a short float16 axis",
       [](R r) {
         return tests_boundaries(r, 'C', DType::Float16) && is_short(r) && inner_of(r.call) <= 128;
       }},
      {"max_low_bound", [](R r) { return r.call.real("max_low_bound") > 0; }},
      {"last axis", on_last_axis},
      {"other axis", [](R r) { return !on_last_axis(r); }},
      {"negative axis", [](R r) { return r.call.integer("axis") < 0; }},
      {"short other axis", is_short},
      {"inner size over 128", [](R r) { return inner_of(r.call) > 128; }},
      {"rank 1", [](R r) { return r.call.input("x").shape().size() == 1; }},
      {"rank 7", [](R r) { return r.call.input("x").shape().size() == 7; }},
      {"odd block count", [](R r) { return blocks_of(r) > 1 && blocks_of(r) % 2 == 1; }},
      {"even block count", [](R r) { return blocks_of(r) > 0 && blocks_of(r) % 2 == 0; }},
      {"over 64 blocks", [](R r) { return blocks_of(r) > 64; }},
      {"over 4096 lines", [](R r) { return r.call.input("x").size() / 4096 > length_of(r); }},
      {"partial last block",
       [](R r) { return blocks_of(r) > 1 && length_of(r) % r.call.integer("blocksize") != 0; }},
      {"blocksize over 32", [](R r) { return r.call.integer("blocksize") > 32; }},
      {"blocksize not a power of two",
       [](R r) {
         return !std::has_single_bit<std::uint64_t>(r.call.integer("blocksize")) && blocks_of(r) > 1;
       }},
      {"blocksize 1024", [](R r) { return r.call.integer("blocksize") == 1024; }},
      {"blocksize off 32", [](R r) { return r.call.integer("blocksize") % 32 != 0; }},
      {"blocksize past 32 bits", [](R r) { return r.call.integer("blocksize") >= kWrap32; }},
      {"FP4 with an odd last dim",
       [](R r) { return bit_width(dst_type_of(r.call)) == 4 && dim_of(r, "x", -1) % 2 == 1; }},
      {"zero dim", [](R r) { return r.call.input("x").size() == 0; }},
  };
}

float not_a_bound(Choices& choices) { return choices.pick({-1.0F, -1e-45F, NAN, INFINITY}); }

std::vector<Breaker> breakers() {
  using C = Choices&;
  return {
      {"dst_type",
       [](C c, Call& call) {
         call.set_attribute("dst_type", c.pick<std::int64_t>({0, 2, 34, 37, 38, 39, 42, -1, kWrap32 + 40}));
       }},
      {"round_mode",
       [](C c, Call& call) {
         call.set_attribute("round_mode", c.pick({"ceil", "trunc", "RINT", "foo", ""}));
       }},
      {"scale_alg",
       [](C c, Call& call) {
         const DType dst = dst_type_of(call);
         const std::int64_t of_other_types = bit_width(dst) == 8        ? 2
                                             : dst == DType::Float4E2M1 ? 1
                                                                        : c.between(1, 2);
         call.set_attribute("scale_alg", c.one_in(2) ? outside(c, 0, 2) : of_other_types);
       }},
      {"dst_type_max", [](C c, Call& call) { call.set_attribute("dst_type_max", not_a_bound(c)); }},
      {"max_low_bound",
       [](C c, Call& call) {
         call.set_attribute("max_low_bound",
                            c.one_in(2) && call.integer("scale_alg") != 1 ? 1.0F : not_a_bound(c));
       }},
      {"axis",
       [](C c, Call& call) {
         const std::int64_t rank = std::ssize(call.input("x").shape());
         const bool hidden = c.one_in(4);
         if (hidden) set_shape(call, "x", unknown_rank());
         call.set_attribute("axis", hidden ? outside(c, -7, 6) : outside(c, -rank, rank - 1));
       }},
  };
}

}  // namespace

Recipes recipes() {
  return {.draw = draw, .fill = fill, .edges = edges(), .breakers = breakers(), .plan = plan()};
}

}  // namespace npuref::cases::dynamic_mx_quant
