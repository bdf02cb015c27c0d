#include <cfloat>
#include <cmath>

#include "npuref/cases/drawing.h"

namespace npuref::cases::attention_update {
namespace {

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const std::int64_t surplus = dims.draw_surplus_rows();
  const DType dtype = choices.pick({DType::Float32, DType::Float16, DType::BFloat16});
  const std::int64_t limit = envelope.soc == Soc::Ascend950 ? 16 : dims.on_chip() ? 128 : 1024;
  const std::int64_t most = std::min<std::int64_t>(limit, envelope.size == Size::Tiny ? 18 : 130);
  const std::int64_t shards = dims.spend(draw_extent(choices, 1, surplus > 0 ? 3 : most, limit));
  const std::int64_t width = dims.draw_or_zero(72, 512, 8);
  const bool no_rows = choices.one_in(32);
  const std::int64_t rows = surplus + dims.draw(1, 24, kWrap32 - 1 - surplus);
  call.list("lse").assign(shards, Tensor::placeholder(DType::Float32, {no_rows ? 0 : rows}));
  call.list("go").assign(shards, Tensor::placeholder(dtype, {no_rows ? 0 : rows, width}));
  call.set_attribute("update_type", choices.between(0, 1)).set_attribute("sp", shards);
}

// What the shards of one row have in common.
struct RowKind {
  double centre = 0;
  double spread = 0;
  int empty_in_8 = 0;  // how many of eight shards are empty
  double empty_mark = -INFINITY;
};

RowKind draw_row_kind(Pattern pattern, Random& random) {
  const auto any_of = [&](std::initializer_list<double> options) {
    return options.begin()[random.below(options.size())];
  };
  const double infinity = any_of({-INFINITY, INFINITY});
  switch (pattern) {
    case Pattern::Ones: return {};
    case Pattern::Positive: return {-5, 0.1};
    case Pattern::Cancelling: return {3, 0.001};
    // Sentinels so large that the weights are exactly 1.
    case Pattern::Ties: return {any_of({0, -1e30, -1e30, 1e30, -1e38, -FLT_MAX}), any_of({0, 1})};
    case Pattern::Sparse: return {10, 2, static_cast<int>(any_of({1, 4, 7})), infinity};
    case Pattern::Wide: return {any_of({0, 40}), any_of({8, 40})};
    // Beyond where exp overflows, unless the maximum is taken off first; only beside a sentinel can the
    // output.
    case Pattern::Huge: return {any_of({100, 1000, -120, -1000, -1e30}), any_of({1, 60})};
    case Pattern::Special:
      return {5, 2, static_cast<int>(any_of({0, 1, 4, 8})), any_of({infinity, infinity, -1e30, NAN})};
    case Pattern::Codes: return {0, 1, static_cast<int>(any_of({2, 8})), infinity};
    default: return {any_of({0, 0, 10, 25}), any_of({0.5, 2})};
  }
}

void fill(Pattern pattern, Random& random, Call& call) {
  std::vector<RowKind> kinds(call.input("lse").size());
  for (RowKind& kind : kinds) kind = draw_row_kind(pattern_of_part(pattern, random), random);
  for (Tensor& lse : call.list("lse")) {
    lse = generate(lse, [&](std::int64_t row) {
      const RowKind& kind = kinds[row];
      return static_cast<int>(random.below(8)) < kind.empty_in_8 ? kind.empty_mark
                                                                 : kind.centre + kind.spread * bell(random);
    });
  }
  // Sums over the shards must stay finite in float32.
  ExponentRange range = full_range(call.input("go").dtype());
  range.high = std::min(range.high, 110);
  const std::uint64_t seed = random.next();
  double sign = 1;
  for (Tensor& go : call.list("go")) {
    const auto cancelling = [&](std::int64_t i) {
      return sign * 64 * (1 + Random(seed + i).unit()) + bell(random);
    };
    go = pattern == Pattern::Cancelling ? generate(go, cancelling) : generate(go, pattern, random, range);
    sign = -sign;
  }
}

std::int64_t shards_of(const Recipe& r) { return std::ssize(r.call.list("go")); }

Plan plan() {
  return {
      .ordinary = {"go=bfloat16 sp=2 go[0]=32 go[1]=128", "go=float32 sp=2 go[0]=128 go[1]=128",
                   "go=float16 sp=2 go[0]=64 go[1]=128", "go=bfloat16 sp=2 go[0]=512 go[1]=128 update_type=1",
                   "go=float16 sp=4 go[0]=256 go[1]=64 update_type=1",
                   "go=float32 sp=4 go[0]=256 go[1]=128 update_type=1",
                   "go=bfloat16 sp=4 go[0]=128 go[1]=256",
                   "go=bfloat16 sp=8 go[0]=128 go[1]=128 update_type=1", "go=float32 sp=8 go[0]=64 go[1]=512",
                   "go=bfloat16 sp=16 go[0]=16 go[1]=512",
                   "go=float32 sp=2 go[0]=1088 go[1]=512 update_type=1",
                   "go=bfloat16 sp=2 go[0]=8320 go[1]=128",
                   "go=bfloat16 sp=2 go[0]=4160 go[1]=512 update_type=1"},
      .choices = {{"go=float32", "go=float16", "go=bfloat16"},
                  {"update_type=0", "update_type=1"},
                  {"sp=1", "sp=2", "sp=3..7", "sp=8", "sp=9..16", "sp=17.."},
                  {"go[1]=%64", "go[1]=%16+8", "go[1]=%2+1"},
                  {"go[0]=1 go[1]=1..", "go[0]=2..64 go[1]=1..", "go[0]=513.. go[1]=1..64",
                   "go[0]=129.. go[1]=256.."}},
      .large = {"go=bfloat16,float16 sp=2,4,8 go[0]=8192..32768 go[1]=128",
                "sp=2..16 go[0]=2048..4096 go[1]=512 update_type=1"},
      .huge = "go=bfloat16 sp=1 go[1]=512"};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"float32", [](R r) { return r.call.input("go").dtype() == DType::Float32; }},
      {"float16", [](R r) { return r.call.input("go").dtype() == DType::Float16; }},
      {"bfloat16", [](R r) { return r.call.input("go").dtype() == DType::BFloat16; }},
      {"without lse_m", [](R r) { return r.call.integer("update_type") == 0; }},
      {"with lse_m", [](R r) { return r.call.integer("update_type") == 1; }},
      {"one shard", [](R r) { return shards_of(r) == 1; }},
      {"two shards", [](R r) { return shards_of(r) == 2; }},
      {"odd shard count", [](R r) { return shards_of(r) > 1 && shards_of(r) % 2 == 1; }},
      {"16 shards", [](R r) { return shards_of(r) == 16; }},
      {"17 shards", [](R r) { return shards_of(r) == 17; }},
      {"128 shards or more", [](R r) { return shards_of(r) >= 128; }},
      {"float16 overflow",
       [](R r) {
         return r.call.input("go").dtype() == DType::Float16 && r.pattern == Pattern::Huge &&
                shards_of(r) > 2 && dim_of(r, "go", 0) >= 8;
       }},
      {"no rows", [](R r) { return dim_of(r, "go", 0) == 0; }},
      {"one row", [](R r) { return dim_of(r, "go", 0) == 1; }},
      {"row tail", [](R r) { return dim_of(r, "go", 0) > 8 && dim_of(r, "go", 0) % 8 != 0; }},
      {"over 256 rows", [](R r) { return dim_of(r, "go", 0) > 256; }},
      {"over 65536 rows", [](R r) { return dim_of(r, "go", 0) > 65536; }},
      {"long vector tail", [](R r) { return dim_of(r, "go", 1) > 128 && dim_of(r, "go", 1) % 64 != 0; }},
      {"head size 0", [](R r) { return dim_of(r, "go", 1) == 0; }},
      {"head size 512 or more", [](R r) { return dim_of(r, "go", 1) >= 512; }},
      {"vector tail", [](R r) { return dim_of(r, "go", 1) > 16 && dim_of(r, "go", 1) % 16 != 0; }},
  };
}

// Any shard of a list that has at least two, so that there is one to disagree with.
Tensor& pick_shard(Choices& choices, Call& call, std::string_view name) {
  if (call.list("go").size() == 1) {
    for (const std::string_view list : {"lse", "go"}) call.list(list).push_back(Tensor(call.input(list)));
    call.set_attribute("sp", 2);
  }
  return call.list(name)[choices.below(call.list(name).size())];
}

void break_shape(Choices& choices, Call& call, std::string_view name) {
  Tensor& shard = pick_shard(choices, call, name);
  shard = Tensor::placeholder(shard.dtype(), other_shape(choices, shard.shape()));
}

std::vector<Breaker> breakers() {
  using C = Choices&;
  return {
      {"list_lengths",
       [](C c, Call& call) {
         std::vector<Tensor>& list = call.list(c.below(2));
         list.resize(list.size() + c.between(1, 2), Tensor(list[0]));
       }},
      {"sp",
       [](C c, Call& call) {
         const std::int64_t shards = std::ssize(call.list("go"));
         call.set_attribute("sp", shards + c.pick<std::int64_t>({1, -1, 3, -shards, kWrap32}));
       }},
      {"lse_shape", [](C c, Call& call) { break_shape(c, call, "lse"); }},
      {"go_dtype",
       [](C c, Call& call) {
         Tensor& shard = pick_shard(c, call, "go");
         shard = Tensor::placeholder(shard.dtype() == DType::Float16 ? DType::BFloat16 : DType::Float16,
                                     shard.shape());
       }},
      {"go_shape", [](C c, Call& call) { break_shape(c, call, "go"); }},
  };
}

}  // namespace

Recipes recipes() {
  return {.draw = draw, .fill = fill, .edges = edges(), .breakers = breakers(), .plan = plan()};
}

}  // namespace npuref::cases::attention_update
