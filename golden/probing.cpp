// Learns a Family by changing one thing of the example at a time, and seeing whether the golden takes the
// call.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>

#include "npuref/core/convert.h"
#include "npuref/golden/family.h"

namespace npuref::golden {
namespace {

using Kind = Contents::Kind;

constexpr std::int64_t kSmall = 48;  // larger dims are probed near this size, which is quicker
constexpr std::int64_t kUnlimited = 1 << 26;
constexpr std::size_t kMostCandidates = 8;
constexpr int kMostFollowers = 3;

std::int64_t round_up(std::int64_t size, std::int64_t step) { return ceil_div(size, step) * step; }

// The accepted multiple of `step` nearest to `refused`, on the way from `accepted`.
template <class Accepts>
std::int64_t bisect(std::int64_t accepted, std::int64_t refused, std::int64_t step, const Accepts& accepts) {
  while (std::abs(accepted - refused) > step) {
    const std::int64_t middle = (accepted + refused) / 2 / step * step;
    (accepts(middle) ? accepted : refused) = middle;
  }
  return accepted;
}

Tensor with_values(const Tensor& tensor, const std::function<void(std::vector<double>&)>& change) {
  std::vector<double> values = to_doubles(tensor);
  change(values);
  return from_doubles(tensor.dtype(), tensor.shape(), values);
}

bool holds_any(const Outputs& outputs, bool (*test)(double)) {
  return std::ranges::any_of(
      outputs, [&](const Tensor& t) { return t.has_data() && std::ranges::any_of(to_doubles(t), test); });
}

class Prober {
 public:
  Prober(const Golden& golden, const Definition& definition, Call example)
      : golden_(golden),
        definition_(definition),
        family_(std::move(example)),
        wide_(widened(family_.example, golden.precision())),
        outputs_(golden.run(wide_)),
        sizes_(family_.example_sizes()) {}

  Family learn() && {
    family_.gives_infinities = holds_any(outputs_, [](double value) { return std::isinf(value); });
    learn_contents();
    for (std::size_t i = 0; i < family_.dims; ++i) learn_ties(i);
    for (const auto stage :
         {&Prober::learn_power, &Prober::learn_bound, &Prober::learn_low, &Prober::learn_high}) {
      for (std::size_t i = 0; i < family_.dims; ++i) {
        if (family_.variables[i].high == kUnlimited || bounded_.contains(i)) (this->*stage)(i);
      }
    }
    std::vector<bool> is_mask;
    is_mask.reserve(family_.contents.size());
    for (const std::vector<Contents>& list : family_.contents)
      is_mask.push_back(!list.empty() && list[0].kind == Kind::Mask);
    family_.traits =
        find_traits(golden_, call_of(family_, sizes_).value_or(family_.example), std::move(is_mask));
    return std::move(family_);
  }

 private:
  // The call of those sizes, if the golden gives it finite results of the example's ranks. One unlucky draw,
  // such as a row that is all masked, must not count against the sizes.
  std::optional<Call> call_of(const Family& family, const Sizes& sizes, int first_seed = 0,
                              int tries = 2) const {
    const auto alike = [](const Tensor& a, const Tensor& b) {
      return a.has_data() == b.has_data() && a.shape().size() == b.shape().size() &&
             (a.size() > 0 || b.size() == 0);
    };
    for (int attempt = 0; attempt < tries; ++attempt) {
      Call call = family.example;
      family.shape(sizes, call);
      cases::Random random(first_seed + attempt);
      const std::optional<Outputs> outputs =
          try_data(golden_, definition_, family, call, {}, std::nullopt, random);
      if (outputs && std::ranges::equal(*outputs, outputs_, alike)) return call;
    }
    return std::nullopt;
  }

  bool accepts(const Family& family, Sizes sizes, std::size_t i, std::int64_t size) const {
    sizes[i] = size;
    return call_of(family, sizes).has_value();
  }

  // One lucky draw, such as a small matrix that happens to be definite, must not count for the contents.
  bool is_mostly_valid() const {
    int refused = 0;
    for (int seed = 0; seed - refused < 3 && refused < 2; ++seed)
      refused += call_of(family_, sizes_, seed, 1) ? 0 : 1;
    return refused < 2;
  }

  void learn_contents() {
    std::int64_t largest = 0;
    for_each_input(family_.example,
                   [&](std::size_t, const Tensor& input) { largest = std::max(largest, input.size()); });
    for (std::size_t position = 0; position < family_.contents.size(); ++position) {
      for (std::size_t member = 0; Contents & contents : family_.contents[position]) {
        contents = read_contents(contents.example, contents.example.size() < largest);
        const DType dtype = contents.example.dtype();
        if (contents.kind == Kind::Range && !is_floating(dtype)) learn_integers(contents, position, member);
        if (family_.example.signature().inputs[position].shapes_outputs) contents.kind = Kind::Example;
        while (contents.kind != Kind::Example && !is_mostly_valid()) {
          contents.kind = contents.kind == Kind::Any        ? Kind::Positive
                          : contents.kind == Kind::Positive ? Kind::Range
                                                            : Kind::Example;
        }
        ++member;
      }
    }
  }

  // Integers that lie within a dim are taken for indices, lengths or offsets along it.
  void learn_integers(Contents& contents, std::size_t position, std::size_t member) const {
    const Tensor& example = contents.example;
    if (bit_width(example.dtype()) < 32) return;
    const std::vector<double> values = to_doubles(example);
    const auto takes = [&](std::int64_t value) {
      Call call = wide_;
      call.list(position)[member] = with_values(
          example, [&](auto& all) { *std::ranges::max_element(all) = static_cast<double>(value); });
      return golden_.try_run(call).has_value();
    };
    const auto most = static_cast<std::int64_t>(contents.high);
    const bool is_line =
        example.shape().size() == 1 && values.size() > 1 && contents.low >= 0 && !contents.marker;
    const std::optional<std::size_t> end = family_.extent_of_dim(most);
    const std::optional<std::size_t> total =
        family_.extent_of_dim(static_cast<std::int64_t>(std::reduce(values.begin(), values.end())));
    std::vector<std::size_t> above;
    std::optional<std::size_t> indexed;
    for (std::size_t i = 0; i < family_.dims && !indexed; ++i) {
      const std::int64_t dim = family_.extents[i].example;
      if (dim > most && takes(dim - 1) && !takes(dim)) indexed = i;
      if (dim >= most && std::ranges::count(example.shape(), dim) == 0) above.push_back(i);
    }
    if (indexed) {
      contents.limits = {*indexed};
      contents.slack = 1;
      contents.low = std::min(contents.low, 0.0);
    } else if (is_line && end && std::ranges::is_sorted(values) && (contents.low == 0 || contents.sorted)) {
      contents.limits = {*end};
      contents.sorted = contents.spans_range = true;
    } else if (is_line && total) {
      contents.limits = {*total};
      contents.kind = Kind::Parts;
    } else if (contents.low >= 0) {
      contents.limits = above;
      contents.slack = contents.low == 0 && !end ? 1 : 0;
    }
    if (!contents.limits.empty()) contents.low = std::min(contents.low, 1.0);

    // Distinct values stay so if the golden needs that, or if chance would have repeated some.
    const std::optional<std::size_t> axis = distinct_axis(example);
    if (!axis || contents.limits.empty()) return;
    const auto line =
        static_cast<double>(*axis < example.shape().size() ? example.shape()[*axis] : example.size());
    const double repeats_by_chance = static_cast<double>(example.size()) * (line - 1) / 2 /
                                     static_cast<double>(family_.extents[contents.limits[0]].example);
    if (contents.spans_range || (indexed && (repeats_by_chance >= 3 || loses_repeats(position, member))))
      contents.distinct_along = axis;
  }

  // Whether equal indices overwrite each other, as in a scatter, where a kernel may keep any one of them.
  bool loses_repeats(std::size_t position, std::size_t member) const {
    Call repeating = wide_;
    Tensor& index = repeating.list(position)[member];
    index = with_values(index, [](auto& all) { std::ranges::fill(all, double{all[0]}); });
    if (!golden_.try_run(repeating)) return true;
    const auto first_matters = [&](const Call& call, std::size_t source) {
      Call poisoned = call;
      Tensor& tensor = poisoned.list(source).front();
      tensor = with_values(tensor, [](auto& all) { all[0] = std::numeric_limits<double>::quiet_NaN(); });
      const std::optional<Outputs> after = golden_.try_run(poisoned);
      return !after || holds_any(*after, [](double value) { return std::isnan(value); });
    };
    for (std::size_t source = 0; source < family_.contents.size(); ++source) {
      if (wide_.list(source).empty() || index.shape().empty()) continue;
      const Tensor& tensor = wide_.list(source).front();
      const bool goes_with_index = std::ranges::all_of(index.shape(), [&](std::int64_t dim) {
        return dim == 1 || std::ranges::count(tensor.shape(), dim) > 0;
      });
      if (is_real(tensor.dtype()) && tensor.size() > 0 && goes_with_index && first_matters(wide_, source) &&
          !first_matters(repeating, source)) {
        return true;
      }
    }
    return false;
  }

  // Frees variable i, with as few other extents following it as the golden needs.
  void learn_ties(std::size_t i) {
    const std::int64_t size = family_.variables[i].example;
    if (size == 1) return;
    std::vector<std::size_t> candidates;
    for (std::size_t j = i + 1; j < family_.extents.size() && candidates.size() < kMostCandidates; ++j) {
      if (family_.variables[j].example % size == 0 || is_one_more(j, i)) candidates.push_back(j);
    }
    for (int count = 0; count <= kMostFollowers; ++count) {
      for (unsigned subset = 0; subset < 1U << candidates.size(); ++subset) {
        if (std::popcount(subset) != count) continue;
        Family tied = family_;
        Sizes sizes = sizes_;
        for (std::size_t k = 0; k < candidates.size(); ++k) {
          if ((subset >> k & 1) != 0) sizes[candidates[k]] = follow(tied, candidates[k], i);
        }
        if (!learn_step(tied, sizes, i)) continue;
        family_ = std::move(tied);
        sizes_ = sizes;
        return;
      }
    }
  }

  bool is_one_more(std::size_t j, std::size_t i) const {
    return family_.extents[j].example == family_.extents[i].example + 1 &&
           family_.extents[j].factors.size() == 1;
  }

  // Makes extent j a multiple of variable i, or one more than extent i. Returns what is left of j's own
  // variable.
  std::int64_t follow(Family& family, std::size_t j, std::size_t i) const {
    Extent& extent = family.extents[j];
    const bool one_more = is_one_more(j, i);
    const std::vector<std::size_t> factors = one_more ? family.extents[i].factors : std::vector{i};
    extent.factors.insert(extent.factors.end(), factors.begin(), factors.end());
    if (one_more) extent.offset = family.extents[i].offset + 1;
    family.variables[j] = {one_more ? 1 : family.variables[j].example / family.variables[i].example};
    return family.variables[j].example;
  }

  bool learn_step(Family& family, Sizes& sizes, std::size_t i) const {
    family.variables[i].high = kUnlimited;
    const std::int64_t size = sizes[i];
    const bool halves = size > kSmall && size % 2 == 0 && accepts(family, sizes, i, size / 2);
    if (!halves && !accepts(family, sizes, i, 2 * size)) return false;
    for (std::int64_t step = 1; step <= size; ++step) {
      if (size % step != 0) continue;
      for (const std::int64_t start : {std::min(round_up(kSmall, step), size), size}) {
        if (accepts(family, sizes, i, start + step) && accepts(family, sizes, i, start + 2 * step) &&
            (start == size || accepts(family, sizes, i, start))) {
          family.variables[i].step = step;
          sizes[i] = start;
          return true;
        }
        if (start == size || halves) break;
      }
    }
    return false;
  }

  // How often a variable multiplies the work: once for each dim that it is in, or twice if, as the tokens of
  // an attention, its positions all affect each other.
  void learn_power(std::size_t i) {
    Variable& variable = family_.variables[i];
    bool ends_rows = false;
    std::vector<std::size_t> holders;
    for_each_input(family_.example, [&](std::size_t position, const Tensor& input) {
      const auto is_in = [&](std::int64_t dim) {
        return dim > 1 && std::ranges::count(family_.extents[*family_.extent_of_dim(dim)].factors, i) > 0;
      };
      const auto count = static_cast<int>(std::ranges::count_if(input.shape(), is_in));
      variable.power = std::max(variable.power, count);
      ends_rows |= input.shape().size() > 1 && is_in(input.shape().back());
      if (count > 0 && is_real(input.dtype())) holders.push_back(position);
    });
    Sizes doubled = sizes_;
    doubled[i] *= 2;
    const auto reach = [&](const Sizes& sizes) -> std::int64_t {
      const std::optional<Call> call = call_of(family_, sizes);
      if (!call) return 0;
      const Call wide = widened(*call, golden_.precision());
      const std::optional<Outputs> outputs = golden_.try_run(wide);
      return outputs ? golden_.reach(wide, *outputs, holders.back()).value_or(0) : 0;
    };
    if (variable.power == 1 && !ends_rows && !holders.empty() && 2 * reach(doubled) > 3 * reach(sizes_))
      variable.power = 2;
    const std::int64_t usual = variable.power > 2 ? 40 : variable.power == 2 ? 520 : ends_rows ? 8200 : 4200;
    const std::int64_t per_size = family_.extents[i].example / variable.example;
    variable.longest = round_up(std::max(usual / per_size, variable.example + 1), variable.step);
  }

  // A variable that cannot outgrow the others, such as a window, either pushes one of them along or only
  // shrinks.
  void learn_bound(std::size_t i) {
    std::int64_t others = 0;
    for (std::size_t j = 0; j < family_.dims; ++j) {
      if (j != i && family_.variables[j].high == kUnlimited)
        others = std::max(others, family_.extent(j, sizes_));
    }
    Variable& variable = family_.variables[i];
    const std::int64_t beyond = std::min(round_up(2 * others + 1, variable.step), variable.longest);
    if (beyond <= sizes_[i] || accepts(family_, sizes_, i, beyond)) return;
    for (std::size_t j = i + 1; j < family_.dims && variable.power == 1; ++j) {
      variable.at_most = j;
      if (family_.variables[j].high != kUnlimited || !accepts(family_, sizes_, i, beyond)) continue;
      variable.longest =
          std::min(variable.longest, round_up(std::max<std::int64_t>(520, variable.example), variable.step));
      return;
    }
    variable.at_most.reset();
    variable.low = variable.step;  // for now
    variable.longest = variable.high = sizes_[i];
    bounded_.insert(i);
  }

  // Each with the ones before it at their lowest, so that all lows go together.
  void learn_low(std::size_t i) {
    if (lows_.empty()) lows_ = sizes_;
    Variable& variable = family_.variables[i];
    const auto takes = [&](std::int64_t size) { return accepts(family_, lows_, i, size); };
    variable.low =
        takes(variable.step) ? variable.step : bisect(lows_[i], variable.step, variable.step, takes);
    if (!bounded_.contains(i)) lows_[i] = variable.low;
  }

  void learn_high(std::size_t i) {
    Variable& variable = family_.variables[i];
    const auto takes = [&](std::int64_t size) { return accepts(family_, lows_, i, size); };
    if (takes(variable.longest)) return;
    variable.longest = bisect(variable.low, variable.longest, variable.step, takes);
    variable.high = std::max(variable.longest, variable.example);
  }

  const Golden& golden_;
  const Definition& definition_;
  Family family_;
  Call wide_;        // the example
  Outputs outputs_;  // of that
  Sizes sizes_;      // small ones that the golden takes
  Sizes lows_;
  std::set<std::size_t> bounded_;
};

}  // namespace

Family learn_family(const Golden& golden, const Definition& definition, Call example) {
  return Prober(golden, definition, std::move(example)).learn();
}

}  // namespace npuref::golden
