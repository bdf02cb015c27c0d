#include "npuref/properties/shapes/simplify.h"

#include <algorithm>
#include <set>

namespace npuref::shape_check {
namespace {

// Values to try in place of `value`, simplest first.
std::vector<std::int64_t> simpler_than(std::int64_t value, std::int64_t least) {
  constexpr std::int64_t kWrap = std::int64_t{1} << 32;
  if (value < 0)
    return value == -1 ? std::vector<std::int64_t>{0, 1} : std::vector<std::int64_t>{0, 1, -1, value / 2};
  std::vector<std::int64_t> values = {0, 1, 2, 3, 4, 8, 16, 32, 64, kWrap / 2, kWrap, kWrap + 1, value / 2};
  std::erase_if(values, [&](std::int64_t other) { return other < least || other >= value; });
  return values;
}

class Simplifier {
 public:
  Simplifier(const Interface& op, Case c, Latitude latitude, const std::function<bool(const Case&)>& fails)
      : op_(op), best_(std::move(c)), latitude_(latitude), fails_(fails) {}

  Case run() {
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds; ++round) {
      const Case before = best_;
      reveal();
      shorten_lists();
      reset_settings();
      if (latitude_ != Latitude::KeepRanks) lower_ranks();
      lower_sizes();
      if (latitude_ == Latitude::Free) lower_one_by_one();
      if (best_ == before) break;
    }
    return best_;
  }

 private:
  template <class Edit>
  bool attempt(const Edit& edit) {
    Case c = best_;
    edit(c);
    normalize(op_, c);
    if (c == best_) return false;
    Case same_marks = c.whole();
    same_marks.logging = best_.logging;
    same_marks.expected = best_.expected;
    if (!(same_marks == best_.whole())) c.disown();
    if (!fails_(c)) return false;
    best_ = std::move(c);
    return true;
  }

  template <class Edit>
  bool attempt_on(std::size_t operand, const Edit& edit) {
    return attempt([&](Case& c) { edit(*c.operands()[operand]); });
  }

  void reveal() {
    attempt([](Case& c) { c.logging = false; });
    attempt([](Case& c) { c.expected.clear(); });
    for (std::size_t k = 0; k < best_.operands().size(); ++k) {
      attempt_on(k, [](Operand& operand) { operand.hidden.rank = false; });
      attempt_on(k, [](Operand& operand) { operand.hidden = {.values = operand.hides_anything()}; });
      attempt_on(k, [](Operand& operand) { operand.hidden.values = false; });
      for (std::size_t i = 0; i < best_.operands()[k]->dims.size(); ++i) {
        attempt_on(k, [&](Operand& operand) { operand.hidden.dims &= ~(std::uint32_t{1} << i); });
      }
    }
  }

  void shorten_lists() {
    for (const std::uint32_t length : {1, 2}) {
      attempt([&](Case& c) {
        for (std::vector<Operand>& members : c.inputs)
          members.resize(std::min<std::size_t>(members.size(), length));
        for (std::uint32_t& count : c.output_counts) count = std::min(count, length);
      });
    }
    attempt([](Case& c) { std::ranges::fill(c.output_counts, 1); });
    for (std::size_t i = op_.inputs.size(); i-- > 0;) {
      if (op_.inputs[i].presence == Presence::kOptional) attempt([&](Case& c) { c.inputs[i].clear(); });
      if (latitude_ == Latitude::Free && best_.inputs[i].size() > 1)
        attempt([&](Case& c) { c.inputs[i].resize(1); });
    }
  }

  void reset_settings() {
    const Case plain = plain_case(op_, {});
    attempt([&](Case& c) { set_dtypes(op_, op_.combinations[0], 0, c); });
    for (std::size_t i = 0; i < op_.attrs.size(); ++i) {
      const bool has_default = op_.attrs[i].has_default && !op_.attrs[i].required;
      if (has_default) attempt([&](Case& c) { c.attrs[i] = plain.attrs[i]; });
      if (has_default && best_.attrs[i] == plain.attrs[i]) continue;
      const std::int64_t least = names_axis(op_.attrs[i].name) ? 0 : 1;
      for (std::size_t k = 0; k < best_.attrs[i].ints.size() && !names_dtype(op_.attrs[i].name); ++k) {
        for (const std::int64_t value : simpler_than(best_.attrs[i].ints[k], least)) {
          if (attempt([&](Case& c) { c.attrs[i].ints[k] = value; })) break;
        }
      }
    }
  }

  static void erase_dim(Operand& operand, std::size_t i) {
    operand.dims.erase(operand.dims.begin() + static_cast<std::ptrdiff_t>(i));
    const std::uint32_t below = (std::uint32_t{1} << i) - 1;
    operand.hidden.dims = (operand.hidden.dims & below) | (operand.hidden.dims >> 1 & ~below);
  }

  // Takes one dim from every input of the highest rank. A vector or scalar would be a poor example.
  void lower_ranks() {
    std::size_t rank = 0;
    for (const Operand* operand : best_.operands()) rank = std::max(rank, operand->dims.size());
    for (std::size_t i = rank; i-- > 0 && rank > (latitude_ == Latitude::Free ? 1 : 2);) {
      const bool lowered = attempt([&](Case& c) {
        for (Operand* operand : c.operands()) {
          if (operand->dims.size() == rank) erase_dim(*operand, i);
        }
      });
      if (lowered) --rank;
    }
  }

  // Changes every dim of one size at once.
  void lower_sizes() {
    std::set<std::int64_t> sizes;
    for (const Operand* operand : best_.operands()) sizes.insert(operand->dims.begin(), operand->dims.end());
    for (const std::int64_t size : sizes) {
      for (const std::int64_t smaller : simpler_than(size, latitude_ == Latitude::Free ? 1 : 2)) {
        const bool lowered = attempt([&](Case& c) {
          for (Operand* operand : c.operands()) {
            if (!operand->constant) std::ranges::replace(operand->dims, size, smaller);
          }
        });
        if (lowered) break;
      }
    }
  }

  void lower_one_by_one() {
    for (std::size_t k = 0; k < best_.operands().size(); ++k) {
      for (std::size_t i = best_.operands()[k]->dims.size(); i-- > 0;) {
        if (attempt_on(k, [&](Operand& operand) { erase_dim(operand, i); })) continue;
        for (const std::int64_t size : simpler_than(best_.operands()[k]->dims[i], 1)) {
          if (attempt_on(k, [&](Operand& operand) { operand.dims[i] = size; })) break;
        }
      }
    }
  }

  const Interface& op_;
  Case best_;
  Latitude latitude_;
  const std::function<bool(const Case&)>& fails_;
};

}  // namespace

Case simplify(const Interface& op, Case c, Latitude latitude, const std::function<bool(const Case&)>& fails) {
  return Simplifier(op, std::move(c), latitude, fails).run();
}

}  // namespace npuref::shape_check
