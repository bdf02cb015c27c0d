#include "npuref/properties/folder/examples.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "npuref/cann/repository.h"
#include "npuref/core/convert.h"
#include "npuref/properties/shapes/golden_conventions.h"
#include "npuref/properties/shapes/golden_judge.h"
#include "npuref/properties/shapes/seeds.h"
#include "npuref/properties/shapes/small_cases.h"
#include "npuref/ttk/range_data.h"

namespace npuref::shape_check {
namespace {

constexpr std::size_t kMostRows = 8;
constexpr std::size_t kMostExamples = 24;
constexpr int kMostGuesses = 2000;
constexpr std::int64_t kMostRuns = 1000;

std::size_t count_sizes(const Case& c) {
  std::set<std::int64_t> sizes;
  for (const Operand* operand : c.operands()) sizes.insert(operand->dims.begin(), operand->dims.end());
  return std::distance(sizes.upper_bound(1), sizes.end());
}

std::int32_t main_format(const Case& c) { return c.operands().empty() ? kFormatNd : c.operands()[0]->format; }

// All but sizes and dtypes, which vary anyway.
std::string kind_of(const Case& c) {
  std::string kind;
  for (const std::vector<Operand>& members : c.inputs)
    kind += members.empty() ? "-" : std::to_string(members[0].dims.size());
  for (const AttrValue& attr : c.attrs) {
    if (attr.kind != AttrKind::kFloat) kind += " " + to_string(to_attribute(attr));
  }
  return kind;
}

// For each input, the first range in the case files that is of an ordinary kind.
std::vector<std::optional<io::TtkRange>> read_ranges(const Interface& op, const std::filesystem::path& file) {
  std::vector<std::optional<io::TtkRange>> ranges(op.inputs.size());
  const auto is_csv = [](const std::filesystem::path& path) { return path.extension() == ".csv"; };
  for (const std::filesystem::path& path : cann::operator_files(file, is_csv, true)) {
    try {
      for (const io::TtkRow& row : io::read_ttk_csv(path)) {
        if (!row.error.empty() || row.aclnn || !row.is_for(op.name())) continue;
        for (std::size_t i = 0; i < std::min(ranges.size(), row.inputs.size()); ++i) {
          if (ranges[i] || row.inputs[i].tensors.empty()) continue;
          const auto& [low, high, extras] = row.inputs[i].tensors[0].range;
          if (high - low >= 0.1 && std::max(high, -low) <= 1000) ranges[i] = {low, high};
        }
      }
    } catch (const Error&) {  // Another tool's file.
      continue;
    }
  }
  return ranges;
}

class Examples {
 public:
  Examples(const Operator& op, const cann::Program& program, Subject& subject, GoldenOracle& oracle,
           GoldenCalls& calls)
      : op_(op),
        subject_(subject),
        calls_(calls),
        makes_inputs_(oracle.golden().makes_inputs()),
        ranges_(read_ranges(subject.op(), program.file)),
        rows_(read_seeds(subject.op(), program.file).cases),
        precedents_(subject.op(), rows_, program, oracle),
        cases_(subject.op(), program.literals, precedents_, choices_) {}

  std::vector<golden::Example> find() {
    add_rows();
    if (taken_.empty()) add_guess();
    if (taken_.empty()) {
      throw Error(
          fmt::format("{}: no call was found that the golden completes ({}); put a small valid one in a TTK "
                      "case file (.csv) in the folder",
                      op_.name(), failure_));
    }
    const Case first = taken_.front();
    add_dtypes(first);
    add_modes(first);
    return std::move(examples_);
  }

 private:
  // Dims that are equal in an example vary together, so those with many different sizes teach the most.
  void add_rows() {
    std::ranges::stable_sort(rows_, std::greater(),
                             [](const Case& c) { return std::pair(c.vouched, count_sizes(c)); });
    std::set<std::string> kinds;
    for (const Case& row : rows_) {
      if (taken_.size() == kMostRows || (!taken_.empty() && !row.vouched)) return;
      for (int attempt = 0; attempt < 12 && !kinds.contains(kind_of(row)); ++attempt) {
        const Case small = cases_.scaled_down(row);
        if ((attempt >= 8 || count_sizes(small) == count_sizes(row)) && add(small))
          kinds.insert(kind_of(row));
        if (small == row) break;
      }
    }
  }

  // The one with the most inputs, and then the most sizes, of the first that are valid.
  void add_guess() {
    std::vector<Case> valid;
    for (int guess = 0; guess < kMostGuesses && valid.size() < 24; ++guess) {
      const Case c = cases_.fresh();
      if (is_plausible(c) && with_data(c)) valid.push_back(c);
    }
    const auto worth = [](const Case& c) {
      const Shape& first = c.operands()[0]->dims;
      const bool distinct = first.size() > 1 && std::set(first.begin(), first.end()).size() == first.size();
      const auto fits = [&](const Operand* operand) { return fits_into(operand->dims, first); };
      return std::tuple(distinct, std::ranges::all_of(c.operands(), fits), c.operands().size(),
                        count_sizes(c));
    };
    if (!valid.empty()) add(*std::ranges::max_element(valid, {}, worth));
  }

  void add_dtypes(const Case& first) {
    const Interface& op = subject_.op();
    for (std::size_t i = 0; i < op.own_combinations; ++i) {
      for (std::size_t choice = 0; choice < 4; ++choice) {
        Case c = first;
        set_dtypes(op, op.combinations[i], choice, c);
        for (std::size_t k = 0; k < c.operands().size(); ++k)
          c.operands()[k]->format = first.operands()[k]->format;
        if (taken_.size() < kMostExamples * 2 / 3) add(c);
      }
    }
  }

  void add_modes(const Case& first) {
    const Interface& op = subject_.op();
    const auto add_changed = [&](const auto& edit) {
      Case c = first;
      c.disown();
      edit(c);
      const auto alike = [&](const Case& other) { return kind_of(other) == kind_of(c); };
      if (std::ranges::none_of(taken_, alike) && is_plausible(c)) add(c);
    };
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      if (op.inputs[i].presence == Presence::kOptional) add_changed([&](Case& c) { c.inputs[i].clear(); });
    }
    for (std::size_t i = 0; i < op.attrs.size(); ++i) {
      if (first.attrs[i].kind == AttrKind::kBool) add_changed([&](Case& c) { c.attrs[i].ints[0] ^= 1; });
      if (first.attrs[i].kind != AttrKind::kString) continue;
      for (const std::string& word : precedents_.words_for(i))
        add_changed([&](Case& c) { c.attrs[i].strings = {word}; });
    }
  }

  bool is_plausible(const Case& c) {
    return !c.operands().empty() && suits_golden(c, SmallCases::kMostElements) &&
           subject_.shapes(c).ending == Ending::kAccepted && precedents_.is_fair(subject_, c);
  }

  bool add(const Case& c) {
    const auto is_empty = [](const Operand* operand) { return std::ranges::count(operand->dims, 0) > 0; };
    const auto same = [&](const Case& other) { return other.inputs == c.inputs && other.attrs == c.attrs; };
    if (taken_.size() == kMostExamples || std::ranges::any_of(taken_, same) || !suits_golden(c) ||
        std::ranges::any_of(c.operands(), is_empty) ||
        (!taken_.empty() && main_format(c) != main_format(taken_[0]))) {
      return false;
    }
    const std::optional<Call> call = with_data(c);
    if (!call) return false;
    taken_.push_back(c);
    golden::Example& example = examples_.emplace_back();
    for (std::size_t i = 0; i < c.inputs.size(); ++i) example.inputs.push_back(call->list(i));
    for (std::size_t i = 0; i < op_.signature.attributes.size(); ++i)
      example.attributes.push_back(call->attribute(i));
    return true;
  }

  // The ranges of the case files; then signed values and small indices; then what is safest.
  io::TtkRange range_for(std::size_t input, DType dtype, int attempt) const {
    if (attempt == 0 && ranges_[input]) return *ranges_[input];
    if (dtype == DType::Int8 && attempt < 2) return {-100, 100};
    if (!is_floating(dtype)) return {0, attempt < 3 ? 1.0 : 0.0};
    return attempt < 2 && dtype != DType::Float8E8M0 ? io::TtkRange{-2, 2} : io::TtkRange{0.1, 0.9};
  }

  // A call on which the golden gives finite values, in the shapes that were inferred.
  std::optional<Call> with_data(const Case& c) {
    if (taken_.empty()) calls_.take_formats(c);
    for (int attempt = 0; attempt < 4 && ++runs_ <= kMostRuns; ++attempt) {
      try {
        Call call = calls_.to_call(op_, c);
        for (std::size_t i = 0; i < c.inputs.size(); ++i) {
          for (Tensor& tensor : call.list(i)) {
            if (!tensor.has_data())
              tensor = ttk::draw_tensor(tensor, range_for(i, tensor.dtype(), attempt), ++seed_);
          }
        }
        if (makes_inputs_) calls_.prepare(call, 0);
        if (serves(c, calls_.run(call))) return call;
      } catch (const Error& error) {
        failure_ = error.what();
      }
    }
    return std::nullopt;
  }

  bool serves(const Case& c, const NamedTensors& outputs) {
    const Answer inferred = subject_.shapes(c);
    for (const auto& [name, tensor] : outputs) {
      const std::size_t i = output_position(op_.signature, name);
      const bool written = i < inferred.outputs.size() && inferred.outputs[i].written;
      if (!c.vouched && written && !compatible(inferred.outputs[i].dims, tensor.shape()) && i == 0) {
        throw Error(fmt::format("it gives {} as {}, and the shape function as {}", name,
                                to_string(tensor.shape()), to_string(inferred.outputs[i].dims)));
      }
      if (!std::ranges::all_of(to_doubles(tensor), [](double value) { return std::isfinite(value); })) {
        throw Error(fmt::format("{} is not finite", name));
      }
    }
    return !outputs.empty() && outputs[0].tensor.size() > 0;
  }

  const Operator& op_;
  Subject& subject_;
  GoldenCalls& calls_;
  bool makes_inputs_;
  std::vector<std::optional<io::TtkRange>> ranges_;
  std::vector<Case> rows_;
  Precedents precedents_;
  cases::Choices choices_{cases::Random(0)};  // The operator is the same whatever the seed of its cases.
  SmallCases cases_;

  std::vector<Case> taken_;
  std::vector<golden::Example> examples_;
  std::string failure_ = "the shape function accepted no guess";
  std::int64_t runs_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace

std::vector<golden::Example> find_examples(const Operator& op, const cann::Program& program, Subject& subject,
                                           GoldenOracle& oracle, GoldenCalls& calls) {
  return Examples(op, program, subject, oracle, calls).find();
}

}  // namespace npuref::shape_check
