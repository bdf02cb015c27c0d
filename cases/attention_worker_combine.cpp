#include <algorithm>

#include "npuref/cases/drawing.h"
#include "npuref/core/float_format.h"
#include "npuref/infer/schedule_context.h"
#include "npuref/infer/token_types.h"

namespace npuref::cases::attention_worker_combine {
namespace {

namespace context = schedule_context;

constexpr std::int32_t kLastLayer = std::numeric_limits<std::int32_t>::max();

void draw(Choices& choices, const Envelope& envelope, Call& call) {
  Dims dims(choices, envelope);
  const std::int64_t surplus = dims.draw_surplus_rows();
  const std::int64_t token_dtype = choices.between(0, envelope.soc == Soc::Ascend910B ? 1 : 4);
  const std::int64_t batches = dims.spend(choices.between(1, 3));
  const std::int64_t experts = dims.draw_or_zero(9, 64);
  dims.spend(experts == 1 ? 2 : 1);
  const std::int64_t hidden = dims.draw(1, 140, 65536);
  const std::int64_t rows = surplus + dims.draw_or_zero(6);
  const bool scheduled = choices.one_in(2);
  call.set_attribute("hidden_size", hidden).set_attribute("token_dtype", token_dtype);
  call.set_attribute("need_schedule", scheduled ? 1 : 0);

  Tensor state = Tensor::zeros(DType::Int8, {context::kBytes});
  const std::uint32_t id = choices.below(batches);
  context::kMicroBatchId.write(state, choices.one_in(4) && scheduled ? choices.pick({~0U, 1000U}) : id);
  call.set_input("schedule_context", state);
  call.set_input("layer_id", Tensor::of<std::int32_t>(DType::Int32,
                                                      {choices.pick({0, 1, 60, 255, 1 << 24, kLastLayer})}));
  if (token_dtype < 2) {
    set_type(call, "expert_scales", DType::Float32, {rows, experts});
  } else {
    set_type(call, "expert_scales", DType::Float8E8M0, {rows, experts + 1, 2 * ceil_div(hidden, 64)});
  }
  const bool packed = token_dtype == 4;
  set_type(call, "token_data", token_storage(kTokenTypes[token_dtype]),
           {batches, rows, experts + 1, packed ? ceil_div(hidden, 2) : hidden});
  if (choices.one_in(2) || scheduled)
    set_type(call, "token_info", DType::Int32, {batches, rows, experts + 1});
}

// Completes the context around its micro_batch_id, and marks that micro-batch as arrived.
void fill_state(Random& random, Call& call) {
  const Shape& shape = call.input("token_data").shape();
  const Tensor& drawn = call.input("schedule_context");
  Tensor state = drawn.has_data() ? drawn.clone() : Tensor::zeros(DType::Int8, {context::kBytes});
  const std::int64_t spare = random.below(2) * 4096;
  context::kMicroBatchNum.write(state, shape[0]);
  context::kMicroBatchSize.write(state, shape[1]);
  context::kSelectedExpertNum.write(state, shape[2]);
  context::kTokenDataBytes.write(state, call.input("token_data").bytes().size() + spare);
  context::kTokenInfoBytes.write(state, shape[0] * shape[1] * shape[2] * sizeof(std::int32_t) + spare);
  // The FFN side's fields, which must come back unchanged.
  for (std::byte& byte : state.mutable_bytes().subspan(384, 32))
    byte = static_cast<std::byte>(random.below(256));
  call.set_input("schedule_context", state);
  if (!call.input("layer_id").has_data()) call.set_input("layer_id", Tensor::zeros(DType::Int32, {1}));
  if (!call.has_input("token_info")) return;

  const bool scheduled = call.integer("need_schedule") == 1;
  const std::int64_t batch = context::micro_batch(state, scheduled);
  call.set_input("token_info", generate(call.input("token_info"), [&](std::int64_t i) {
                   return scheduled && i / (shape[1] * shape[2]) == batch ? 1 : random.below(2);
                 }));
}

// Under Pattern::Cancelling, two slots of each row hold large opposite terms: the result then shows the order
// of the sum, its precision and any fused multiply-add.
struct CancellingPairs {
  std::uint64_t seed;
  std::int64_t slots;

  // +1, -1, or 0 for a slot outside the pair.
  int sign(std::int64_t row, std::int64_t slot) const {
    Random random(seed + row);
    const std::int64_t first = random.below(slots);
    const std::int64_t second = (first + 1 + random.below(slots - 1)) % slots;
    return slots < 2 ? 0 : slot == first ? 1 : slot == second ? -1 : 0;
  }
};

double block_scale_exponent(Pattern pattern, Random& random) {
  const auto around = [&](int centre, int reach) {
    return centre - reach + static_cast<int>(random.below(2 * reach + 1));
  };
  switch (pattern) {
    case Pattern::Ones: return 0;
    case Pattern::Wide: return around(0, 14);
    case Pattern::Huge: return around(117, 10);
    case Pattern::Tiny: return around(-124, 3);
    case Pattern::Codes: return around(0, 127);
    default: return around(0, 4);
  }
}

void fill_scales(Pattern pattern, Random& random, const CancellingPairs& pairs, Call& call) {
  const Tensor scales = call.input("expert_scales");
  const std::int64_t per_slot = scales.shape().back();
  const std::int64_t used = ceil_div(call.integer("hidden_size"), 32);
  const auto weight = [&](std::int64_t i) -> double {
    if (pattern == Pattern::Cancelling) return 0.5 + Random(~pairs.seed + i / per_slot).unit();
    if (pattern == Pattern::Special && random.below(4) == 0) return 0;
    const bool like_tokens = pattern <= Pattern::Ties || pattern == Pattern::Wide;
    return draw_value(like_tokens ? pattern : Pattern::Normal, random, {-12, 6});
  };
  const auto block_scale = [&](std::int64_t i) -> double {
    // A padding scale must be ignored, whatever it is.
    if (i % per_slot >= used || (pattern == Pattern::Special && random.below(12) == 0))
      return decode_e8m0(kE8M0NaN);
    const std::int64_t slot = i / per_slot;
    if (pattern == Pattern::Cancelling && pairs.sign(slot / pairs.slots, slot % pairs.slots) != 0)
      return 0x1p21;
    return power_of_two(static_cast<int>(block_scale_exponent(pattern, random)));
  };
  call.set_input("expert_scales",
                 scales.dtype() == DType::Float32 ? generate(scales, weight) : generate(scales, block_scale));
}

void fill_tokens(Pattern pattern, Random& random, const CancellingPairs& pairs, Call& call) {
  const Tensor data = call.input("token_data");
  const DType dtype = kTokenTypes[call.integer("token_dtype")];
  Shape shape = data.shape();
  if (dtype == DType::Float4E2M1) shape[3] *= 2;
  const Tensor typed = Tensor::placeholder(dtype, shape);
  const bool narrow = bit_width(dtype) < 16;

  Tensor tokens;
  if (pattern == Pattern::Cancelling) {
    tokens = generate(typed, [&](std::int64_t i) {
      const std::int64_t row = i / shape[3] / shape[2] % shape[1];
      const int sign = pairs.sign(row, i / shape[3] % shape[2]);
      if (sign == 0) return bell(random) * (narrow ? 1 : 0x1p-7);
      return sign * (1 + Random(pairs.seed ^ (row * shape[3] + i % shape[3])).unit()) * (narrow ? 2 : 0x1p13);
    });
  } else if (narrow && (pattern == Pattern::Codes || pattern == Pattern::Ties)) {
    tokens = Tensor::allocate(dtype, shape);
    for (std::uint8_t& code : tokens.as_mutable<std::uint8_t>()) code = random.below(256);
  } else if (pattern == Pattern::Sparse) {
    // Columns of -0 must give +0.
    tokens = generate(typed, [&](std::int64_t) { return -draw_value(pattern, random, {}); });
  } else {
    tokens = generate(typed, pattern, random, full_range(dtype));
  }
  call.set_input("token_data", tokens.reinterpreted(data.dtype(), data.shape()));
}

// Copies `part` into `whole`, from index `first` of `axis` on.
void paste(Tensor& whole, const Tensor& part, std::size_t axis, std::int64_t first) {
  const std::size_t outer = element_count(std::span(whole.shape()).first(axis));
  const std::size_t length = part.bytes().size() / outer;
  const std::size_t pitch = whole.bytes().size() / outer;
  for (std::size_t i = 0; i < outer; ++i) {
    std::ranges::copy(part.bytes().subspan(i * length, length),
                      whole.mutable_bytes().begin() + i * pitch + first * (length / part.shape()[axis]));
  }
}

// In up to eight bands of rows, each with a pattern of its own.
void fill(Pattern pattern, Random& random, Call& call) {
  Tensor scales = Tensor::zeros(call.input("expert_scales").dtype(), call.input("expert_scales").shape());
  Tensor tokens = Tensor::zeros(call.input("token_data").dtype(), call.input("token_data").shape());
  const std::int64_t rows = scales.shape()[0];
  Shape scales_shape = scales.shape();
  Shape tokens_shape = tokens.shape();
  for (std::int64_t first = 0; first < rows; first += scales_shape[0]) {
    scales_shape[0] = tokens_shape[1] = std::min(ceil_div(rows, 8), rows - first);
    set_shape(call, "expert_scales", scales_shape);
    set_shape(call, "token_data", tokens_shape);
    const Pattern band = first == 0 ? pattern : pattern_of_part(pattern, random);
    const CancellingPairs pairs{random.next(), tokens_shape[2]};
    fill_scales(band, random, pairs, call);
    fill_tokens(band, random, pairs, call);
    paste(scales, call.input("expert_scales"), 0, first);
    paste(tokens, call.input("token_data"), 1, first);
  }
  call.set_input("expert_scales", scales).set_input("token_data", tokens);
  fill_state(random, call);
}

std::int64_t hidden_of(const Recipe& r) { return r.call.integer("hidden_size"); }
std::uint32_t id_of(const Recipe& r) { return context::kMicroBatchId.read(r.call.input("schedule_context")); }
bool is_scheduled(const Recipe& r) { return r.call.integer("need_schedule") == 1; }

Plan plan() {
  const auto one_batch = [](const std::string& conditions) { return "micro_batches=1 " + conditions; };
  return {
      .ordinary = {one_batch("token_dtype=0 rows=1 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=1 rows=1 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=0 rows=8 experts=6 hidden_size=4096 need_schedule=1"),
                   one_batch("token_dtype=1 rows=16 experts=8 hidden_size=7168 need_schedule=1"),
                   "micro_batches=2 token_dtype=1 rows=4 experts=6 hidden_size=2048 need_schedule=1",
                   "micro_batches=3 token_dtype=0 rows=2 experts=8 hidden_size=7168 need_schedule=1",
                   one_batch("token_dtype=2 rows=4 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=3 rows=8 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=3 rows=4 experts=8 hidden_size=7168 need_schedule=1"),
                   one_batch("token_dtype=4 rows=4 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=1 rows=32 experts=8 hidden_size=7168"),
                   one_batch("token_dtype=1 rows=264 experts=2 hidden_size=4096")},
      .choices = {{"token_dtype=0", "token_dtype=1", "token_dtype=2", "token_dtype=3", "token_dtype=4"},
                  {"token_info=none", "need_schedule=0 token_info=given", "need_schedule=1"},
                  {"experts=1", "experts=2..7", "experts=8", "experts=9.."},
                  {"micro_batches=1", "micro_batches=2.."},
                  {"hidden_size=%64", "hidden_size=%64+32", "hidden_size=%2+1"},
                  {"rows=1", "rows=2..16", "rows=257.. hidden_size=..128", "rows=33.. hidden_size=1024.."}},
      .large = {"rows=32,256 experts=6,8 hidden_size=4096,7168 token_dtype=0..4 need_schedule=0,1"},
      .huge = one_batch("token_dtype=1 experts=8 hidden_size=7168"),
      .quantities = {{"micro_batches", [](const Call& call) { return call.input("token_data").shape()[0]; }},
                     {"rows", [](const Call& call) { return call.input("token_data").shape()[1]; }},
                     {"experts", [](const Call& call) { return call.input("token_data").shape()[2] - 1; }}}};
}

std::vector<EdgeClass> edges() {
  using R = const Recipe&;
  return {
      {"float16", [](R r) { return r.call.integer("token_dtype") == 0; }},
      {"bfloat16", [](R r) { return r.call.integer("token_dtype") == 1; }},
      {"e5m2", [](R r) { return r.call.integer("token_dtype") == 2; }},
      {"e4m3fn", [](R r) { return r.call.integer("token_dtype") == 3; }},
      {"e2m1", [](R r) { return r.call.integer("token_dtype") == 4; }},
      {"scheduled", is_scheduled},
      {"flags but unscheduled", [](R r) { return !is_scheduled(r) && r.call.has_input("token_info"); }},
      {"no flags", [](R r) { return !r.call.has_input("token_info"); }},
      {"later micro-batch", [](R r) { return !is_scheduled(r) && id_of(r) > 0; }},
      {"micro-batch wraps",
       [](R r) { return is_scheduled(r) && id_of(r) > 0 && id_of(r) + 1 == dim_of(r, "token_data", 0); }},
      // With 1 or 2 micro-batches, a sum that does not wrap at 2^32 picks the same one.
      {"micro_batch_id 2^32 - 1", [](R r) { return id_of(r) == ~0U && dim_of(r, "token_data", 0) == 3; }},
      {"layer_id wraps", [](R r) { return r.call.input("layer_id").as<std::int32_t>()[0] == kLastLayer; }},
      {"no rows", [](R r) { return dim_of(r, "token_data", 1) == 0; }},
      {"several rows", [](R r) { return dim_of(r, "token_data", 1) > 1; }},
      {"over 64 rows", [](R r) { return dim_of(r, "token_data", 1) > 64; }},
      {"over 65536 rows", [](R r) { return dim_of(r, "token_data", 1) > 65536; }},
      {"shared expert alone", [](R r) { return dim_of(r, "token_data", 2) == 1; }},
      {"one routed expert", [](R r) { return dim_of(r, "token_data", 2) == 2; }},
      {"4 routed experts or more", [](R r) { return dim_of(r, "token_data", 2) > 4; }},
      {"over 16 routed experts", [](R r) { return dim_of(r, "token_data", 2) > 17; }},
      {"64 routed experts or more", [](R r) { return dim_of(r, "token_data", 2) > 64; }},
      {"odd hidden size", [](R r) { return hidden_of(r) % 2 == 1; }},
      {"whole scale pairs", [](R r) { return hidden_of(r) % 64 == 0; }},
      {"odd block count", [](R r) { return hidden_of(r) > 64 && ceil_div(hidden_of(r), 32) % 2 == 1; }},
      {"vector tail", [](R r) { return hidden_of(r) > 32 && hidden_of(r) % 32 != 0; }},
      {"hidden size over 8192", [](R r) { return hidden_of(r) > 8192; }},
  };
}

template <class T>
void set_field(Call& call, context::Field<T> field, std::type_identity_t<T> value) {
  Tensor state = call.input("schedule_context").clone();
  field.write(state, value);
  call.set_input("schedule_context", state);
}

// Rules about the buffers' contents need a row to break them in.
void ensure_a_row(Choices& choices, Call& call) {
  if (call.input("token_data").shape()[1] > 0) return;
  const Tape simplest;
  Choices plain(simplest);
  Recipe recipe = draw_recipe(call.op(), plain, {});
  recipe.data_seed = choices.below(16);
  call = expand(recipe);
}

void break_readiness(Choices& choices, Call& call) {
  ensure_a_row(choices, call);
  const Shape& data = call.input("token_data").shape();
  const std::int64_t per_batch = data[1] * data[2];
  const std::int64_t late =
      context::micro_batch(call.input("schedule_context"), true) * per_batch + choices.below(per_batch);
  const double flag = choices.pick({0, 2, -1});
  call.set_attribute("need_schedule", 1);
  call.set_input("token_info", generate(Tensor::placeholder(DType::Int32, {data[0], data[1], data[2]}),
                                        [&](std::int64_t i) { return i == late ? flag : 1; }));
}

void break_scales_shape(Choices& choices, Call& call) {
  Shape shape = call.input("expert_scales").shape();
  if (shape.size() == 3 && choices.one_in(4)) {
    shape[1] = 0;
  } else {
    shape = other_shape(choices, shape, 2);
  }
  set_shape(call, "expert_scales", shape);
}

void break_token_data(Choices& choices, Call& call) {
  const Tensor data = call.input("token_data");
  if (choices.one_in(3)) {
    set_type(call, "token_data", data.dtype() == DType::Float16 ? DType::BFloat16 : DType::Float16,
             data.shape());
  } else {
    set_shape(call, "token_data", other_shape(choices, data.shape(), 1));
  }
}

std::vector<Breaker> breakers() {
  using C = Choices&;
  return {
      {"context_shape",
       [](C c, Call& call) { set_shape(call, "schedule_context", other_shape(c, {context::kBytes})); }},
      {"layer_id_shape", [](C c, Call& call) { set_shape(call, "layer_id", other_shape(c, {1})); }},
      {"scales_dtype",
       [](C, Call& call) {
         const Tensor scales = call.input("expert_scales");
         set_type(call, "expert_scales",
                  scales.dtype() == DType::Float32 ? DType::Float8E8M0 : DType::Float32, scales.shape());
       }},
      {"scales_shape", break_scales_shape},
      {"token_data", break_token_data},
      {"token_info",
       [](C c, Call& call) {
         const Shape& data = call.input("token_data").shape();
         set_type(call, "token_info", DType::Int32, other_shape(c, {data[0], data[1], data[2]}));
       }},
      {"micro_batch_num",
       [](C c, Call& call) { set_field(call, context::kMicroBatchNum, c.pick({0U, 4U, ~0U})); }},
      {"buffer_size",
       [](C c, Call& call) {
         ensure_a_row(c, call);
         const bool flags = c.one_in(2) && call.has_input("token_info");
         set_field(call, flags ? context::kTokenInfoBytes : context::kTokenDataBytes,
                   call.input(flags ? "token_info" : "token_data").bytes().size() - 1);
       }},
      {"micro_batch_id",
       [](C c, Call& call) {
         call.set_attribute("need_schedule", 0);
         set_field(
             call, context::kMicroBatchId,
             c.pick<std::uint32_t>({static_cast<std::uint32_t>(call.input("token_data").shape()[0]), ~0U}));
       }},
      {"not_ready", break_readiness},
  };
}

}  // namespace

Recipes recipes() {
  return {.draw = draw, .fill = fill, .edges = edges(), .breakers = breakers(), .plan = plan()};
}

}  // namespace npuref::cases::attention_worker_combine
