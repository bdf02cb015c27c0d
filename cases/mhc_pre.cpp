#include <cmath>

#include "npuref/cases/drawing.h"

namespace npuref::cases::mhc_pre {
namespace {

enum class Form { Square, NoResidual, Factorial };

std::int64_t residuals_of(Form form, std::int64_t n) {
  if (form != Form::Factorial) return form == Form::Square ? n * n : 0;
  return n <= 1 ? 1 : n * residuals_of(form, n - 1);
}

std::int64_t streams_of(const Call& call) { return call.input("x").shape().end()[-2]; }
std::int64_t mixes_of(const Call& call) { return call.input("phi").shape()[0]; }

Form form_of(const Call& call) {
  const std::int64_t n = streams_of(call);
  return mixes_of(call) == 2 * n           ? Form::NoResidual
         : mixes_of(call) == 2 * n + n * n ? Form::Square
                                           : Form::Factorial;
}

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const std::int64_t surplus = dims.draw_surplus_rows(envelope.soc == Soc::Ascend910B ? 1024 : 4096);
  const Soc soc = envelope.soc;
  const DType dtype = choices.pick({DType::BFloat16, DType::Float16});
  Form form = choices.pick({Form::Square, Form::Square, Form::NoResidual, Form::Factorial});
  if (form == Form::Factorial && soc == Soc::Ascend950) form = Form::Square;
  std::int64_t n = soc == Soc::Any
                       ? choices.number(1, 32, [&] { return choices.pick({1, 2, 3, 4, 4, 5, 6, 8}); })
                       : choices.pick({4, 4, 6, 8});
  if (soc == Soc::Ascend910B || (form == Form::Factorial && n > 5)) n = 4;
  const std::int64_t mixes = 2 * n + residuals_of(form, n);

  // phi has K rows of n*D, so its size counts more than a token's.
  dims.spend(n * (dims.on_chip() ? 1 : ceil_div(mixes, 8)));
  const bool a3 = soc == Soc::Ascend910B;
  const std::int64_t width = dims.draw(1, a3 ? 256 : 48, a3 ? 100000 : 16384, a3 ? 128 : 16);
  const bool no_tokens = choices.one_in(24) && !dims.on_chip();
  // No chip limits the tokens, but each costs K rows of phi.
  const std::int64_t most = envelope.size == Size::Tiny           ? 9
                            : envelope.size == Size::Unrealizable ? kInt64Max
                            : dims.on_chip()                      ? 1024
                                                                  : 2048;
  const std::int64_t tokens = surplus + draw_extent(choices, 1, std::min(dims.left(), most), dims.room());
  Shape shape = {no_tokens ? surplus : tokens, n, width};
  const bool batched = choices.one_in(2);
  const std::uint32_t place = choices.below(2);
  const std::int64_t batch = draw_extent(choices, 1, 2, std::min<std::int64_t>(dims.room(), 64));
  if (batched) shape.insert(shape.begin() + place, batch);
  set_type(call, "x", dtype, shape);
  set_type(call, "phi", DType::Float32, {mixes, n * width});
  set_type(call, "alpha", DType::Float32, {form == Form::NoResidual ? 2 : 3});
  set_type(call, "bias", DType::Float32, {mixes});
  // The vendor's API, unlike its graph, refuses a flat gamma.
  const std::uint32_t gamma = choices.below(dims.on_chip() ? 2 : 3);
  if (gamma != 0) set_type(call, "gamma", DType::Float32, gamma == 1 ? Shape{n, width} : Shape{n * width});

  call.set_attribute("out_flag", choices.between(0, 1));
  call.set_attribute("norm_eps", choices.pick({1e-6F, 1e-6F, 1e-5F, 0.5F, 0.0F}));
  call.set_attribute("hc_eps", choices.pick({1e-6F, 1e-6F, 1e-3F, 0.125F, 0.0F}));
  call.set_attribute("op_impl_mode", choices.one_in(3) && !a3 ? 1 : 0);
}

Tensor draw_x(Pattern pattern, Random& random, const Tensor& x, std::int64_t columns) {
  // Squares, and their sum, must stay within float32.
  const ExponentRange range = x.dtype() == DType::BFloat16 ? ExponentRange{-40, 45} : full_range(x.dtype());
  std::uint32_t token_kind = 0;
  return generate(x, [&](std::int64_t i) -> double {
    if (i % columns == 0) token_kind = random.below(12);
    if (token_kind == 11 && pattern != Pattern::Ones) return 0;
    switch (pattern) {
      // Around sqrt(norm_eps), where it matters most, and far below.
      case Pattern::Tiny: return token_kind < 6 ? bell(random) * 0x1p-10 : draw_value(pattern, random, range);
      case Pattern::Cancelling: return 8 + bell(random);
      case Pattern::Sparse: return random.below(columns) < 4 || i % columns + 1 == columns ? bell(random) : 0;
      case Pattern::Special:
      case Pattern::Codes:
        if (token_kind < 4 && random.below(columns) < 2)
          return token_kind < 2 ? NAN : (token_kind == 2 ? 1 : -1) * INFINITY;
        if (pattern == Pattern::Special) return bell(random);
        return bell(random) *
               std::ldexp(1.0, range.low + static_cast<int>(random.below(range.high - range.low - 3)));
      default: return draw_value(pattern, random, range);
    }
  });
}

void fill(Pattern pattern, Random& random, Call& call) {
  const std::int64_t columns = call.input("phi").shape()[1];
  const auto set = [&](std::string_view name, const std::function<double(std::int64_t)>& value_at) {
    if (call.has_input(name)) call.set_input(name, generate(call.input(name), value_at));
  };
  call.set_input("x", draw_x(pattern, random, call.input("x"), columns));
  // Logits of about unit size, where the sigmoid hides least.
  const double scale = 1 / std::sqrt(static_cast<double>(columns));
  const double power = std::ldexp(1.0, std::ilogb(scale));
  set("phi", [&](std::int64_t i) -> double {
    switch (pattern) {
      case Pattern::Ones: return power * power;
      case Pattern::Integers: return power * draw_value(pattern, random, {});
      case Pattern::Positive: return scale * scale * draw_value(pattern, random, {});
      case Pattern::Cancelling: return scale * ((i % 2 == 0 ? 4 : -4) + bell(random));
      // Half way between two HF32 values.
      case Pattern::Ties:
        return (random.below(2) == 0 ? power : -power) * (2049 + 2 * random.below(1024)) * 0x1p-12;
      case Pattern::Sparse: return bell(random) * scale * 2;
      default: return scale * bell(random);
    }
  });
  set("gamma", [&](std::int64_t) { return pattern <= Pattern::Integers ? 2 : 1 + bell(random) / 3; });
  set("alpha", [&](std::int64_t i) {
    return pattern == Pattern::Ones ? 1 : (0.3 + 0.4 * i) * (1 + random.unit() / 4);
  });
  // Saturated gates leave hc_eps alone, and overflow a careless exp.
  const double reach = pattern == Pattern::Wide   ? 12
                       : pattern == Pattern::Huge ? 70
                       : pattern == Pattern::Ones ? 0
                                                  : 1;
  set("bias", [&](std::int64_t) { return reach * bell(random); });
}

std::int64_t tokens_of(const Call& call) {
  const std::span<const std::int64_t> shape = call.input("x").shape();
  return element_count(shape.first(shape.size() - 2));
}

Plan plan() {
  const auto four = [](const std::string& conditions) { return "streams=4 " + conditions; };
  const auto square = [&](const std::string& conditions) { return four("form=square " + conditions); };
  const auto form_name = [](const Call& call) {
    return std::array{"square", "no_residual", "factorial"}[static_cast<int>(form_of(call))];
  };
  return {.ordinary = {square("x=bfloat16 x.rank=3 gamma=none tokens=1 x[-1]=4096"),
                       square("x=bfloat16 x.rank=3 gamma=none tokens=32 x[-1]=7168"),
                       square("x=bfloat16 x.rank=4 gamma=none x[0]=2 x[1]=8 x[-1]=2560"),
                       square("x=bfloat16 x.rank=3 gamma=given tokens=16 x[-1]=5120"),
                       square("x=bfloat16 x.rank=3 gamma=given out_flag=1 tokens=64 x[-1]=2560"),
                       square("x=bfloat16 x.rank=4 gamma=given out_flag=1 x[0]=2 x[1]=16 x[-1]=4096"),
                       square("x=bfloat16 x.rank=3 gamma=none op_impl_mode=1 tokens=16 x[-1]=4096"),
                       square("x=float16 x.rank=3 gamma=none tokens=8 x[-1]=2560"),
                       four("form=no_residual x=bfloat16 x.rank=3 gamma=none tokens=16 x[-1]=4096"),
                       four("form=no_residual x=bfloat16 x.rank=3 gamma=given tokens=8 x[-1]=7168"),
                       square("x=bfloat16 x.rank=3 gamma=none tokens=1056 x[-1]=2560")},
          .choices = {{"x=bfloat16", "x=float16"},
                      {"form=square", "form=no_residual", "form=factorial"},
                      {"streams=4", "streams=6", "streams=8", "streams=1..3"},
                      {"x.rank=3", "x.rank=4"},
                      {"gamma=none", "gamma=given"},
                      {"out_flag=0", "out_flag=1"},
                      {"op_impl_mode=0", "op_impl_mode=1"},
                      {"norm_eps=1e-6 hc_eps=1e-6", "norm_eps=1e-5 hc_eps=1e-3"},
                      {"x[-1]=%128", "x[-1]=%32+16", "x[-1]=%2+1"},
                      {"tokens=1", "tokens=2..32", "tokens=257.. x[-1]=..128", "tokens=65.. x[-1]=1024.."}},
          .large = {four("tokens=1024,1057 x[-1]=2560,4096,7168 out_flag=0,1")},
          .huge = square("x=bfloat16 x.rank=3 gamma=none x[-1]=7168"),
          .quantities = {{"tokens", tokens_of}, {"streams", streams_of}, {"form", form_name}}};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"bfloat16", [](R r) { return r.call.input("x").dtype() == DType::BFloat16; }},
      {"float16", [](R r) { return r.call.input("x").dtype() == DType::Float16; }},
      {"square form", [](R r) { return form_of(r.call) == Form::Square; }},
      {"factorial form", [](R r) { return form_of(r.call) == Form::Factorial; }},
      {"no-residual form", [](R r) { return form_of(r.call) == Form::NoResidual; }},
      {"rank 3", [](R r) { return r.call.input("x").shape().size() == 3; }},
      {"rank 4", [](R r) { return r.call.input("x").shape().size() == 4; }},
      {"no gamma", [](R r) { return !r.call.has_input("gamma"); }},
      {"gamma", [](R r) { return r.call.has_input("gamma"); }},
      {"flat gamma",
       [](R r) { return r.call.has_input("gamma") && r.call.input("gamma").shape().size() == 1; }},
      {"three outputs", [](R r) { return r.call.integer("out_flag") == 0; }},
      {"six outputs", [](R r) { return r.call.integer("out_flag") == 1; }},
      {"float32 product", [](R r) { return r.call.integer("op_impl_mode") == 0; }},
      {"HF32 product", [](R r) { return r.call.integer("op_impl_mode") == 1; }},
      {"large norm_eps", [](R r) { return r.call.real("norm_eps") > 0.1; }},
      {"large hc_eps", [](R r) { return r.call.real("hc_eps") > 0.1; }},
      {"zero norm_eps", [](R r) { return r.call.real("norm_eps") == 0; }},
      {"one stream", [](R r) { return streams_of(r.call) == 1; }},
      {"4 streams", [](R r) { return streams_of(r.call) == 4; }},
      {"6 streams", [](R r) { return streams_of(r.call) == 6; }},
      {"8 streams", [](R r) { return streams_of(r.call) == 8; }},
      {"no tokens", [](R r) { return tokens_of(r.call) == 0; }},
      {"one token", [](R r) { return tokens_of(r.call) == 1; }},
      {"over 64 tokens", [](R r) { return tokens_of(r.call) > 64; }},
      {"over 1024 tokens", [](R r) { return tokens_of(r.call) > 1024; }},
      {"long vector tail", [](R r) { return dim_of(r, "x", -1) > 1024 && dim_of(r, "x", -1) % 128 != 0; }},
      {"vector tail", [](R r) { return dim_of(r, "x", -1) > 32 && dim_of(r, "x", -1) % 32 != 0; }},
      {"width 16384 or more", [](R r) { return dim_of(r, "x", -1) >= 16384; }},
  };
}

void break_form(Choices& choices, Call& call) {
  const std::int64_t n = streams_of(call);
  if (choices.one_in(3)) {
    set_shape(call, "alpha", {5 - call.input("alpha").shape()[0]});
    return;
  }
  // Below or between the K of every form, or above them all.
  const std::int64_t mixes = choices.pick<std::int64_t>({2 * n - 1, 0, 2 * n + n * n + (n == 2 ? 2 : 1)});
  set_shape(call, "phi", {mixes, call.input("phi").shape()[1]});
  set_shape(call, "bias", {mixes});
}

std::vector<Breaker> breakers() {
  using C = Choices&;
  return {
      {"x_empty",
       [](C c, Call& call) {
         Shape shape = call.input("x").shape();
         shape[shape.size() - 1 - c.below(2)] = 0;
         set_shape(call, "x", shape);
       }},
      {"gamma_shape",
       [](C c, Call& call) {
         const Shape square = {streams_of(call), call.input("x").shape().back()};
         const Shape right = c.one_in(2) ? Shape{square[0] * square[1]} : square;
         set_type(
             call, "gamma", DType::Float32,
             c.one_in(3) ? with_other_rank(c, right, 1, 2) : with_other_dim(c, right, c.below(right.size())));
       }},
      {"phi_shape",
       [](C c, Call& call) { set_shape(call, "phi", other_shape(c, call.input("phi").shape(), 1)); }},
      {"alpha_shape",
       [](C c, Call& call) { set_shape(call, "alpha", c.pick<Shape>({{4}, {1}, {0}, {}, {3, 1}, {1, 3}})); }},
      {"form", break_form},
      {"bias_shape",
       [](C c, Call& call) { set_shape(call, "bias", other_shape(c, call.input("bias").shape())); }},
  };
}

// In a short product, HF32 already breaks the bounds.
std::optional<Rival> coarser(const Call& call) {
  if (call.integer("op_impl_mode") == 1 || call.input("phi").shape()[1] < 512) return std::nullopt;
  return Rival{"HF32", Call(call).set_attribute("op_impl_mode", 1).set_soc(Soc::Any)};
}

}  // namespace

Recipes recipes() {
  return {.draw = draw,
          .fill = fill,
          .edges = edges(),
          .breakers = breakers(),
          .coarser = coarser,
          .plan = plan()};
}

}  // namespace npuref::cases::mhc_pre
