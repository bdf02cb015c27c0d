#include "npuref/properties/shapes/simplify.h"

#include <algorithm>
#include <set>
#include <utility>

#include "npuref/properties/shapes/plausible.h"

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
  Simplifier(const Interface& op, Case c, const std::function<bool(const Case&)>& fails)
      : op_(op), best_(std::move(c)), free_(op.known != nullptr), fails_(fails) {}

  Case revealed() {
    reveal();
    return best_;
  }

  Case run(const Case* model) {
    constexpr int kMostRounds = 8;
    reveal();
    if (model != nullptr && !free_) {
      approach(*model);
      if (model->vouched && is_small(best_)) return best_;
    }
    for (int round = 0; round < kMostRounds; ++round) {
      const Case before = best_;
      reveal();
      shorten_lists();
      reset_settings();
      lower_ranks();
      lower_sizes();
      if (free_) lower_one_by_one();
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
    if (!free_ && looks_ordinary(op_, best_) && !looks_ordinary(op_, c)) return false;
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

  // Takes from the model all of the case, then each input and attribute, then each number.
  void approach(const Case& model) {
    const auto take_input = [&](Case& c, std::size_t i) {
      const std::vector<Operand> own = std::exchange(c.inputs[i], model.inputs[i]);
      for (std::size_t k = 0; k < std::min(own.size(), c.inputs[i].size()); ++k)
        c.inputs[i][k].hidden = own[k].hidden;
    };
    attempt([&](Case& c) { c.attrs = model.attrs; });
    attempt([&](Case& c) {
      for (std::size_t i = 0; i < c.inputs.size(); ++i) take_input(c, i);
      c.output_counts = model.output_counts;
    });
    for (std::size_t i = 0; i < op_.attrs.size(); ++i) {
      if (attempt([&](Case& c) { c.attrs[i] = model.attrs[i]; })) continue;
      approach(model.attrs[i].ints, [&](Case& c) -> auto& { return c.attrs[i].ints; });
    }
    for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
      const bool to_absent = model.inputs[i].empty() || best_.inputs[i].empty();
      if (attempt([&](Case& c) { take_input(c, i); }) || to_absent) continue;
      approach(model.inputs[i][0].dims, [&](Case& c) -> auto& { return c.inputs[i][0].dims; });
      approach(model.inputs[i][0].values, [&](Case& c) -> auto& { return c.inputs[i][0].values; });
    }
    attempt([&](Case& c) { c.output_counts = model.output_counts; });
  }

  // Lists of unequal length are aligned at their ends, as shapes that broadcast are.
  template <class Find>
  void approach(const std::vector<std::int64_t>& model, const Find& numbers) {
    for (std::size_t back = 1; back <= std::min(model.size(), numbers(best_).size()); ++back) {
      attempt([&](Case& c) { numbers(c)[numbers(c).size() - back] = model[model.size() - back]; });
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
      if (free_ && best_.inputs[i].size() > 1) attempt([&](Case& c) { c.inputs[i].resize(1); });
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
    for (std::size_t i = rank; i-- > 0 && rank > (free_ ? 1 : 2);) {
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
      for (const std::int64_t smaller : simpler_than(size, free_ ? 1 : 2)) {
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
  bool free_;
  const std::function<bool(const Case&)>& fails_;
};

}  // namespace

Case simplify(const Interface& op, Case c, const Case* model, const std::function<bool(const Case&)>& fails) {
  return Simplifier(op, std::move(c), fails).run(model);
}

Case reveal(const Interface& op, Case c, const std::function<bool(const Case&)>& fails) {
  return Simplifier(op, std::move(c), fails).revealed();
}

}  // namespace npuref::shape_check
