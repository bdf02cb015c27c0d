#include <algorithm>
#include <cmath>
#include <numbers>

#include "npuref/cases/causes/variants.h"
#include "npuref/core/error.h"

namespace npuref::cases::causes::attention_update {
namespace {

constexpr std::int64_t kMostLse = 1 << 26;
constexpr std::size_t kMergedLse = 1;  // among the outputs

std::function<void(Call&)> with_each_lse(double (*change)(double)) {
  return [change](Call& call) {
    std::vector<Tensor>& shards = call.list("lse");
    if (std::ssize(shards) * shards.front().size() > kMostLse) throw Error("too large to copy");
    for (Tensor& lse : shards) rewrite(lse, [&](const auto& old, std::int64_t i) { return change(old[i]); });
  };
}

std::function<void(Call&)> keeping_shards(std::size_t (*count)(std::size_t)) {
  return [count](Call& call) {
    const std::size_t kept = count(call.list("lse").size());
    call.list("lse").resize(kept);
    call.list("go").resize(kept);
    call.set_attribute("sp", static_cast<std::int64_t>(kept));
  };
}

double neutral_if_all_empty(const Call& call, std::size_t output, std::int64_t index, double value) {
  const std::int64_t row = output == kMergedLse ? index : index / call.input("go").shape()[1];
  if (!std::ranges::all_of(call.list("lse"),
                           [&](const Tensor& lse) { return std::isinf(element(lse, row)); }))
    return value;
  return output == kMergedLse ? -INFINITY : 0;
}

Terms shards(const Call& call, std::int64_t index) {
  const std::int64_t row = index / call.input("go").shape()[1];
  Terms terms;
  for (std::size_t i = 0; i < call.list("go").size(); ++i) {
    const float lse = element(call.list("lse")[i], row);
    terms.push_back({std::isinf(lse) ? -INFINITY : lse, element(call.list("go")[i], index)});
  }
  const double top = std::ranges::max(terms, {}, &Term::weight).weight;
  double sum = 0;
  for (const Term& term : terms) sum += std::exp(term.weight - top);
  const double merged = static_cast<float>(top + std::log(sum));
  for (Term& term : terms) term.weight = static_cast<float>(std::exp(term.weight - merged));
  return terms;
}

}  // namespace

Causes all() {
  return {
      {{.cause = "lse is taken as a base-2 logarithm",
        .change = with_each_lse([](double l) { return l * std::numbers::ln2; }),
        .adjust = [](const Call&, std::size_t output, std::int64_t,
                     double value) { return output == kMergedLse ? value * std::numbers::log2e : value; }},
       {"a base-2 lse goes into exp: lse is multiplied by log2(e), but exp is not exp2",
        with_each_lse([](double l) { return l * std::numbers::log2e; })},
       {.cause = "a row whose shards are all empty gives 0 and -inf",
        .explains = Explains::AnyValues,
        .adjust = neutral_if_all_empty},
       {"an lse of +inf is not taken for an empty shard",
        with_each_lse([](double l) { return l == INFINITY ? NAN : l; }), nullptr, "", Explains::AnyValues},
       {"an empty shard gives NaN", with_each_lse([](double l) { return std::isinf(l) ? NAN : l; }), nullptr,
        "", Explains::AnyValues},
       {"the last shard is left out", keeping_shards([](std::size_t sp) { return sp - 1; })},
       {"only the first 16 shards are merged",
        keeping_shards([](std::size_t sp) { return std::min<std::size_t>(sp, 16); })}},
      shards};
}

}  // namespace npuref::cases::causes::attention_update
