#include <cmath>

#include "npuref/cases/families.h"

namespace npuref::cases::mhc_pre_backward {
namespace {

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const bool a3 = envelope.soc == Soc::Ascend910B;
  const DType dtype = choices.pick({DType::BFloat16, DType::Float16});
  enum Form { kSquare, kFactorial, kNoResidual };
  Form form = choices.pick({kSquare, kSquare, kFactorial, kNoResidual});
  if (dims.on_chip() && (!a3 || form == kNoResidual)) form = kSquare;
  const std::uint32_t gamma = choices.below(dims.on_chip() ? 2 : 3);
  const bool has_post = choices.one_in(2);
  call.set_attribute("hc_eps", choices.pick({1e-6F, 1e-6F, 1e-3F, 0.125F, 0.0F}));
  call.set_attribute("op_impl_mode", choices.one_in(4) && !a3 ? 1 : 0);
  std::int64_t n = dims.on_chip()
                       ? choices.pick({4, 4, 6, 8})
                       : choices.number(1, 32, [&] { return choices.pick({1, 2, 3, 4, 4, 5, 6, 8}); });
  if (a3 || form == kFactorial) n = 4;
  const Shape residual = form == kSquare ? Shape{n, n} : Shape{form == kFactorial ? 24 : 0};
  const std::int64_t mixes = 2 * n + element_count(residual);

  const std::int64_t surplus = dims.draw_surplus_rows(128);
  // phi and its gradient are as large as 4K tokens, and each token costs K rows of phi twice.
  Dims phi_dims = dims;
  phi_dims.spend(n * (envelope.size == Size::Tiny ? ceil_div(mixes, 8) : 4 * mixes));
  const std::int64_t width = phi_dims.draw(1, dims.on_chip() ? 128 : 48, 16384, a3 ? 128 : 64);
  dims.spend(n * ceil_div(mixes, 4) * width);
  const Shape tokens = draw_token_dims(choices, envelope, dims, surplus);
  set_type(call, "x", dtype, joined(tokens, {n, width}));
  set_type(call, "phi", DType::Float32, {mixes, n * width});
  set_type(call, "alpha", DType::Float32, {form == kNoResidual ? 2 : 3});
  set_type(call, "grad_h_in", dtype, joined(tokens, {width}));
  for (const std::string_view name : {"grad_h_post", "h_pre", "h_post"})
    set_type(call, name, DType::Float32, joined(tokens, {n}));
  set_type(call, "grad_h_res", DType::Float32, form == kNoResidual ? residual : joined(tokens, residual));
  set_type(call, "inv_rms", DType::Float32, tokens);
  set_type(call, "h_mix", DType::Float32, joined(tokens, {mixes}));
  if (gamma != 0) set_type(call, "gamma", DType::Float32, gamma == 1 ? Shape{n, width} : Shape{n * width});
  if (has_post) set_type(call, "grad_x_post", dtype, call.input("x").shape());
}

// The saved values have the sizes that MhcPre would give them, but are drawn on their own: the result follows
// from them as they are.
void fill(Pattern pattern, Random& random, Call& call) {
  const std::int64_t length = call.input("phi").shape()[1];
  const std::int64_t mixes = call.input("phi").shape()[0];
  const double hc_eps = call.real("hc_eps");
  const bool ones = pattern == Pattern::Ones;
  const auto size_of = [&, seed = random.next()](std::int64_t token) {
    const int exponent = static_cast<int>(Random(seed + token).below(8));
    return std::ldexp(1.0, pattern == Pattern::Huge    ? exponent
                           : pattern == Pattern::Tiny  ? -exponent
                           : pattern == Pattern::Codes ? exponent - 4
                                                       : 0);
  };
  const bool is_elementwise = pattern <= Pattern::Positive || pattern == Pattern::Sparse ||
                              pattern == Pattern::Ties || pattern == Pattern::Wide;
  const auto value = [&](std::int64_t /*index*/) {
    return draw_value(is_elementwise ? pattern : Pattern::Normal, random, {-12, 2});
  };
  const auto gate = [&] {
    // Saturated gates have no slope, unless hc_eps is left in.
    if (pattern == Pattern::Huge && random.below(2) == 0) return static_cast<double>(random.below(2));
    return ones ? 0.5 : random.unit();
  };

  fill_input(call, "x", [&](std::int64_t i) {
    return pattern == Pattern::Cancelling ? 1 + bell(random) / 8 : size_of(i / length) * value(i);
  });
  fill_input(call, "inv_rms",
             [&](std::int64_t token) { return (ones ? 1 : 0.75 + random.unit() / 2) / size_of(token); });
  fill_input(call, "h_mix", [&](std::int64_t i) { return ones ? 1 : size_of(i / mixes) * bell(random); });
  const double scale = std::ldexp(1.0, -std::ilogb(std::sqrt(static_cast<double>(length))));
  fill_input(call, "phi", [&](std::int64_t) { return scale * (ones ? scale : bell(random)); });
  fill_input(call, "alpha",
             [&](std::int64_t i) { return ones ? 1 : (0.3 + 0.4 * i) * (1 + random.unit() / 4); });
  fill_input(call, "gamma", [&](std::int64_t) { return ones ? 2 : 1 + bell(random) / 3; });
  fill_input(call, "h_pre", [&](std::int64_t) { return gate() + hc_eps; });
  fill_input(call, "h_post", [&](std::int64_t) { return 2 * gate(); });
  for (const std::string_view name : {"grad_h_in", "grad_h_post", "grad_h_res", "grad_x_post"})
    fill_input(call, name, value);
  // A NaN in x would spread to every sum over the tokens, and hide the rest.
  if (pattern != Pattern::Special) return;
  fill_input(call, "grad_x_post", [&](std::int64_t) { return draw_value(pattern, random, {}); });
  fill_input(call, "grad_h_post",
             [&](std::int64_t i) { return i == 0 && !call.has_input("grad_x_post") ? NAN : bell(random); });
}

Plan plan(const Recipes& pre) {
  const auto usual = [](const std::string& conditions) { return "streams=4 form=square " + conditions; };
  return {.ordinary =
              {usual("x=bfloat16 x.rank=3 gamma=given grad_x_post=none tokens=16 x[-1]=2560"),
               usual("x=bfloat16 x.rank=3 gamma=none grad_x_post=none tokens=1 x[-1]=4096"),
               usual("x=bfloat16 x.rank=4 gamma=given grad_x_post=given x[0]=2 x[1]=8 x[-1]=1024"),
               usual("x=bfloat16 x.rank=3 gamma=given grad_x_post=none op_impl_mode=1 tokens=16 x[-1]=1024"),
               usual("x=float16 x.rank=3 gamma=given grad_x_post=none tokens=8 x[-1]=1024"),
               usual("x=bfloat16 x.rank=3 gamma=given grad_x_post=none tokens=264 x[-1]=512")},
          .choices = {{"x=bfloat16", "x=float16"},
                      {"form=square", "form=no_residual", "form=factorial"},
                      {"streams=4", "streams=6", "streams=8", "streams=1..3"},
                      {"x.rank=3", "x.rank=4"},
                      {"gamma=none", "gamma=given"},
                      {"grad_x_post=none", "grad_x_post=given"},
                      {"op_impl_mode=0", "op_impl_mode=1"},
                      {"hc_eps=1e-6", "hc_eps=0.125"},
                      {"x[-1]=%128", "x[-1]=%128+64", "x[-1]=%2+1"},
                      {"tokens=1", "tokens=2..32", "tokens=129.. x[-1]=..128", "tokens=33.. x[-1]=256.."}},
          .large = {usual("x=bfloat16 gamma=given grad_x_post=none tokens=1024 x[-1]=4096"),
                    "streams=4 tokens=297 x[-1]=2560,7168,16384", "tokens=4161 x[-1]=256"},
          .huge = usual("x=bfloat16 x.rank=3 gamma=none grad_x_post=none x[-1]=7168"),
          .quantities = pre.plan.quantities};
}

std::vector<Breaker> breakers(const Recipes& pre) {
  std::vector<Breaker> own = {
      {"form", [](Choices&, Call& call) { set_shape(call, "alpha", {5 - call.input("alpha").shape()[0]}); }},
      {"gradient_dtype",
       [](Choices& c, Call& call) {
         retyping("", c.pick({"grad_h_in", "grad_x_post"}), "x").apply(c, call);
       }},
      {"grad_x_post_shape", [](Choices& c, Call& call) {
         const Tensor x = call.input("x");
         set_type(call, "grad_x_post", x.dtype(), other_shape(c, x.shape()));
       }}};
  for (const std::string name :
       {"grad_h_in", "grad_h_post", "grad_h_res", "inv_rms", "h_mix", "h_pre", "h_post"})
    own.push_back(reshaping(name + "_shape", name));
  return borrowed(pre.breakers, &Breaker::rule, {"x_empty", "gamma_shape", "phi_shape", "alpha_shape"}, own);
}

}  // namespace

Recipes recipes() {
  const Recipes pre = mhc_pre::recipes();
  return {.draw = draw,
          .fill = fill,
          .edges = borrowed(
              pre.edges, &EdgeClass::name,
              {"bfloat16",        "float16",         "square form",  "factorial form", "no-residual form",
               "rank 3",          "rank 4",          "no gamma",     "gamma",          "flat gamma",
               "float32 product", "HF32 product",    "large hc_eps", "one stream",     "4 streams",
               "6 streams",       "8 streams",       "no tokens",    "one token",      "over 64 tokens",
               "vector tail",     "long vector tail"},
              {{"grad_x_post", [](const Recipe& r) { return r.call.has_input("grad_x_post"); }}}),
          .breakers = breakers(pre),
          .plan = plan(pre)};
}

}  // namespace npuref::cases::mhc_pre_backward
