#include <cmath>

#include "npuref/cases/families.h"

namespace npuref::cases::mhc_sinkhorn {
namespace {

std::int64_t streams_of(const Call& call) { return call.input("h_res").shape().back(); }
std::int64_t tokens_of(const Call& call) { return element_count(token_dims(call.input("h_res"))); }
bool traces(const Call& call) { return call.integer("out_flag") == 1; }

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  call.set_attribute("out_flag", choices.one_in(4) ? 1 : 0);
  call.set_attribute("eps", choices.pick({1e-6F, 1e-6F, 1e-3F, 0.125F, 0.0F}));
  const std::int64_t iterations =
      choices.number(1, 100, [&] { return choices.pick({1, 2, 3, 5, 20, 20, 20, 100}); });
  call.set_attribute("num_iters", iterations);
  const std::int64_t n = dims.on_chip()
                             ? choices.pick({4, 4, 6, 8})
                             : choices.number(1, 32, [&] { return choices.pick({1, 2, 3, 4, 4, 6, 8, 9}); });
  const std::int64_t surplus = dims.draw_surplus_rows(4096);
  dims.spend(n * n);
  // With more tokens the layout of the steps is the chip's own affair, and they could not be judged.
  const std::int64_t most = traces(call) ? 16 : envelope.size == Size::Medium ? 1024 : kInt64Max;
  set_type(call, "h_res", DType::Float32,
           joined(draw_token_dims(choices, envelope, dims, traces(call) ? 0 : surplus, most), {n, n}));
}

void fill(Pattern pattern, Random& random, Call& call) {
  const std::int64_t n = streams_of(call);
  Pattern of_token = pattern;
  double offset = 0;
  fill_input(call, "h_res", [&](std::int64_t i) -> double {
    if (i % (n * n) == 0) of_token = pattern_of_part(pattern, random);
    if (i % n == 0) offset = 100 * bell(random);
    switch (of_token) {
      // Logits far from 0 overflow an exp from which the row's maximum was not taken.
      case Pattern::Huge: return offset + bell(random);
      // Entries far below eps, and near-permutations, which converge slowly. None may underflow float32.
      case Pattern::Wide: return std::clamp(6 * bell(random), -18.0, 18.0);
      case Pattern::Sparse: return bell(random) + (random.below(n) == 0 ? 8 : 0);
      case Pattern::Cancelling: return (i / n % n <= i % n ? 0 : -12) + bell(random);
      case Pattern::Special:
        if (random.below(2 * n * n) != 0) return bell(random);
        return random.below(2) == 0                            ? NAN
               : random.below(2) == 0 || call.real("eps") == 0 ? INFINITY
                                                               : -INFINITY;
      default: return draw_value(of_token, random, {-30, 2});
    }
  });
}

Plan plan() {
  return {.ordinary = {"streams=4 h_res.rank=3 tokens=1", "streams=4 h_res.rank=3 tokens=32",
                       "streams=4 h_res.rank=4 h_res[0]=2 h_res[1]=128",
                       "streams=4 h_res.rank=3 tokens=32 out_flag=1", "streams=6 h_res.rank=3 tokens=64",
                       "streams=8 h_res.rank=3 tokens=64", "streams=4 h_res.rank=3 tokens=4160"},
          .choices = {{"streams=4", "streams=6", "streams=8", "streams=1..3"},
                      {"h_res.rank=3", "h_res.rank=4"},
                      {"num_iters=1", "num_iters=2..5", "num_iters=20"},
                      {"eps=1e-6", "eps=1e-3", "eps=0.125"},
                      {"out_flag=1 tokens=1..32", "out_flag=0 tokens=1", "out_flag=0 tokens=2..64",
                       "out_flag=0 tokens=257.."}},
          .large = {"streams=4 tokens=65536", "streams=6,8 tokens=16417"},
          .huge = "streams=8 h_res.rank=3 num_iters=1",
          .quantities = {{"tokens", tokens_of}, {"streams", streams_of}}};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"rank 3", [](R r) { return r.call.input("h_res").shape().size() == 3; }},
      {"rank 4", [](R r) { return r.call.input("h_res").shape().size() == 4; }},
      {"one stream", [](R r) { return streams_of(r.call) == 1; }},
      {"4 streams", [](R r) { return streams_of(r.call) == 4; }},
      {"6 streams", [](R r) { return streams_of(r.call) == 6; }},
      {"8 streams", [](R r) { return streams_of(r.call) == 8; }},
      {"over 8 streams", [](R r) { return streams_of(r.call) > 8; }},
      {"one iteration", [](R r) { return r.call.integer("num_iters") == 1; }},
      {"100 iterations", [](R r) { return r.call.integer("num_iters") == 100; }},
      {"zero eps", [](R r) { return r.call.real("eps") == 0; }},
      {"large eps", [](R r) { return r.call.real("eps") > 0.1; }},
      {"every step", [](R r) { return traces(r.call); }},
      {"no tokens", [](R r) { return tokens_of(r.call) == 0; }},
      {"one token", [](R r) { return tokens_of(r.call) == 1; }},
      {"over 64 tokens", [](R r) { return tokens_of(r.call) > 64; }},
      {"over 4096 tokens", [](R r) { return tokens_of(r.call) > 4096; }},
  };
}

void break_square(Choices& choices, Call& call) {
  const Shape shape = call.input("h_res").shape();
  set_shape(call, "h_res", with_other_dim(choices, shape, shape.size() - 1 - choices.below(2)));
}

}  // namespace

Recipes recipes() {
  return {.draw = draw,
          .fill = fill,
          .edges = edges(),
          .breakers = {{"h_res_shape", break_square}},
          .plan = plan()};
}

}  // namespace npuref::cases::mhc_sinkhorn
