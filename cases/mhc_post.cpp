#include "npuref/cases/families.h"

namespace npuref::cases::mhc_post {
namespace {

std::int64_t streams_of(const Call& call) { return call.input("x").shape().end()[-2]; }

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const bool a3 = envelope.soc == Soc::Ascend910B;
  const DType dtype = choices.pick({DType::BFloat16, DType::Float16});
  const bool mixes = !choices.one_in(3) || a3;
  const std::int64_t surplus = dims.draw_surplus_rows(a3 ? 1024 : 4096);
  std::int64_t n = choices.number(1, 32, [&] { return choices.pick({1, 2, 3, 4, 4, 4, 5, 6, 8}); });
  n = dims.spend(a3 ? 4 : n);
  const std::int64_t width = dims.draw_or_zero(a3 ? 256 : 80, 100000, a3 ? 128 : 1);
  if (envelope.size == Size::Unrealizable) dims.spend(n);
  const Shape tokens = draw_token_dims(choices, envelope, dims, surplus);
  set_type(call, "x", dtype, joined(tokens, {n, width}));
  if (mixes) set_type(call, "h_res", DType::Float32, joined(tokens, {n, n}));
  set_type(call, "h_out", dtype, joined(tokens, {width}));
  set_type(call, "h_post", DType::Float32, joined(tokens, {n}));
}

void fill(Pattern pattern, Random& random, Call& call) {
  const std::int64_t n = streams_of(call);
  const std::int64_t width = call.input("x").shape().back();
  // bfloat16 sums must not overflow float32, or their order would matter.
  const DType dtype = call.input("x").dtype();
  const ExponentRange range = dtype == DType::BFloat16 ? ExponentRange{-100, 100} : full_range(dtype);
  const auto weight = [&](double scale) -> double {
    if (pattern == Pattern::Ones || pattern == Pattern::Cancelling)
      return pattern == Pattern::Ones ? 1 : 1 + bell(random) / 512;
    if (pattern == Pattern::Integers || pattern == Pattern::Ties) return random.below(4);
    // A zero weight must not hide an infinity.
    return pattern == Pattern::Special && random.below(8) == 0 ? 0 : scale * random.unit();
  };
  fill_input(call, "h_res", [&](std::int64_t) { return weight(2.0 / n); });
  fill_input(call, "h_post", [&](std::int64_t) { return weight(2); });
  if (pattern == Pattern::Cancelling) {
    fill_input(call, "x", [&](std::int64_t i) { return (i / width % n % 2 == 0 ? 64 : -64) + bell(random); });
    fill_input(call, "h_out", [&](std::int64_t) {
      return (call.has_input("h_res") && n % 2 == 0 ? 0 : -64) + bell(random);
    });
    return;
  }
  for (const std::string_view name : {"x", "h_out"})
    call.set_input(name, generate(call.input(name), pattern, random, range));
}

Plan plan(const Recipes& pre) {
  const auto four = [](const std::string& conditions) { return "streams=4 " + conditions; };
  return {
      .ordinary = {four("x=bfloat16 x.rank=3 h_res=given tokens=1 x[-1]=4096"),
                   four("x=bfloat16 x.rank=3 h_res=given tokens=32 x[-1]=7168"),
                   four("x=bfloat16 x.rank=4 h_res=given x[0]=2 x[1]=8 x[-1]=2560"),
                   four("x=float16 x.rank=3 h_res=given tokens=8 x[-1]=5120"),
                   four("x=bfloat16 x.rank=3 h_res=none tokens=16 x[-1]=4096"),
                   four("x=bfloat16 x.rank=3 h_res=given tokens=264 x[-1]=2560")},
      .choices = {{"x=bfloat16", "x=float16"},
                  {"h_res=given", "h_res=none"},
                  {"streams=4", "streams=6", "streams=8", "streams=1..3"},
                  {"x.rank=3", "x.rank=4"},
                  {"x[-1]=128..%128", "x[-1]=%32+16", "x[-1]=%2+1"},
                  {"tokens=1", "tokens=2..32", "tokens=257.. x[-1]=1..128", "tokens=65.. x[-1]=1024.."}},
      .large = {four("x=bfloat16 h_res=given tokens=1024 x[-1]=7168"), four("tokens=1057 x[-1]=2560,4096")},
      .huge = four("x=bfloat16 x.rank=3 h_res=given x[-1]=7168"),
      .quantities = borrowed(pre.plan.quantities, &Quantity::name, {"tokens", "streams"})};
}

void break_h_res(Choices& choices, Call& call) {
  const std::int64_t n = streams_of(call);
  set_type(call, "h_res", DType::Float32, other_shape(choices, joined(token_dims(call.input("x")), {n, n})));
}

}  // namespace

Recipes recipes() {
  const Recipes pre = mhc_pre::recipes();
  using R = const Recipe&;
  return {.draw = draw,
          .fill = fill,
          .edges = borrowed(pre.edges, &EdgeClass::name,
                            {"bfloat16", "float16", "rank 3", "rank 4", "one stream", "4 streams",
                             "6 streams", "8 streams", "no tokens", "one token", "over 64 tokens",
                             "over 1024 tokens", "vector tail", "long vector tail", "width 16384 or more"},
                            {{"h_res", [](R r) { return r.call.has_input("h_res"); }},
                             {"no h_res", [](R r) { return !r.call.has_input("h_res"); }},
                             {"zero width", [](R r) { return dim_of(r, "x", -1) == 0; }}}),
          .breakers = {retyping("h_out_dtype", "h_out", "x"),
                       reshaping("h_out_shape", "h_out"),
                       reshaping("h_post_shape", "h_post"),
                       {"h_res_shape", break_h_res}},
          .plan = plan(pre)};
}

}  // namespace npuref::cases::mhc_post
