#include "npuref/properties/shapes/golden_judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "npuref/properties/shapes/golden_conventions.h"
#include "npuref/properties/shapes/golden_misfit.h"

namespace npuref::shape_check {
namespace {

bool is_empty(const Shape& shape) { return std::ranges::count(shape, 0) > 0; }

// One case that the function accepts and the golden completes.
class Comparison {
 public:
  Comparison(Subject& subject, GoldenOracle& oracle, const Precedents& precedents, const Case& c)
      : subject_(subject),
        op_(subject.op()),
        oracle_(oracle),
        precedents_(precedents),
        c_(c),
        realized_(oracle.realize(c).outputs),
        shapes_(subject.shapes(c)),
        dtypes_(op_.registration.has_dtype_function ? subject.dtypes(c)
                                                    : Answer{.ending = Ending::kRefused}) {}

  void run(Examination& examination) {
    std::vector<Finding> faults;
    for (std::size_t i = 0; i < std::min(realized_.size(), shapes_.outputs.size()); ++i) {
      if (!realized_[i] || !lines_up(i)) continue;
      examination.answered |= shapes_.outputs[i].written;
      examination.given_outputs.insert(Subject::output_declaration(c_, i));
      if (auto fault = check_shape(i)) faults.push_back(std::move(*fault));
      if (auto fault = check_dtype(i)) faults.push_back(std::move(*fault));
    }
    if (faults.empty()) return;
    if (!precedents_.is_fair(subject_, c_)) {
      examination.answered = false;
      return;
    }
    // A list's members go wrong together.
    for (Finding& fault : faults) fault.key = fault.key.substr(0, fault.key.find('.'));
    std::ranges::move(faults, std::back_inserter(examination.faults));
  }

 private:
  // A golden that leaves outputs out, or adds some, moves the later ones.
  bool lines_up(std::size_t i) const {
    if (realized_.size() == shapes_.outputs.size() || likeness_of(i) != Likeness::Different) return true;
    for (std::size_t other = i + 1;
         other < shapes_.outputs.size() && realized_.size() < shapes_.outputs.size(); ++other) {
      if (likeness(shapes_.outputs[other].dims, dtype_of(other), *realized_[i]) != Likeness::Different)
        return false;
    }
    return i == 0;
  }

  std::int32_t dtype_of(std::size_t i) const {
    const bool inferred = dtypes_.ending == Ending::kAccepted && dtypes_.outputs[i].written;
    if (inferred) return dtypes_.outputs[i].dtype;
    const golden::Slot declared = to_request(op_, c_).outputs[Subject::output_declaration(c_, i)];
    return find_cann_dtype(declared.arrays[0].dtype).value_or(0);
  }

  Likeness likeness_of(std::size_t i) const {
    return likeness(shapes_.outputs[i].dims, dtype_of(i), *realized_[i]);
  }

  Finding disagreement(std::string_view what, std::size_t i, const std::string& realized,
                       const std::string& inferred) const {
    const std::string name = subject_.output_name(c_, i);
    Finding fault = mismatch(what, name, realized, inferred);
    fault.key = fmt::format("golden's {} of {}", what, name);
    fault.message = fmt::format("{} is inferred as {}, but the golden gives {}", name, inferred, realized);
    fault.details = {
        fmt::format("expected: {}, from the golden at {}", realized, oracle_.golden().location()),
        fmt::format("actual:   {}, from the {} function", inferred, what),
        "either of the two may be the wrong one"};
    return fault;
  }

  Finding as_warning(Finding fault, std::string why, bool valid = true) const {
    fault.severity = Severity::Warning;
    fault.details.back() = std::move(why);
    if (!valid) doubt(fault, c_);
    return fault;
  }

  std::optional<Finding> check_shape(std::size_t i) {
    const cann::OutputResult& output = shapes_.outputs[i];
    const Shape& realized = realized_[i]->shape;
    if (!output.written) return check_unset("shape", i, to_string(realized));
    const Likeness like = likeness_of(i);
    if (like == Likeness::Same && is_concrete(output.dims)) return std::nullopt;
    // The golden's way to say that the input is too small, or that it does not compute this output.
    if (is_empty(realized) && !has_empty_input()) return std::nullopt;
    if (!precedents_.is_fair(subject_, c_)) return Finding();
    if (oracle_.shape_follows_data(c_, i)) return std::nullopt;

    Finding fault = disagreement("shape", i, to_string(realized), to_string(output.dims));
    fault.location = locate_difference(subject_, output, realized);
    const Misfit misfit =
        is_concrete(output.dims) ? find_misfit(subject_, oracle_, precedents_, c_, i) : Misfit::None;
    if (misfit == Misfit::Certain ||
        (misfit == Misfit::Possible && (like != Likeness::Different || has_empty_input()))) {
      return std::nullopt;
    }
    if (misfit == Misfit::Possible) {
      return as_warning(
          fault, "the inputs may not suit the operator or one another; if they do, give the call with --hint",
          false);
    }
    if (has_empty_input())
      return as_warning(fault, "an input is empty, which the operator may not allow", false);
    if (!is_concrete(output.dims) && (like == Likeness::Same || is_unknown_rank(output.dims))) {
      const std::size_t declaration = Subject::output_declaration(c_, i);
      if (op_.outputs[declaration].sized_by_kernel ||
          (op_.registration.sized_by_kernel >> declaration % 64 & 1) != 0) {
        return std::nullopt;
      }
      const bool sure =
          !op_.registration.has_range_function && !oracle_.golden().makes_inputs() && !has_index_input();
      return sure ? fault : as_warning(fault, "that is right only if the shape depends on an input's data");
    }
    if (like == Likeness::Flattened || (like == Likeness::OnesApart && !an_attribute_sets_ones(i))) {
      return as_warning(fault,
                        "the element counts agree, and goldens often reshape; TTK compares flat tensors");
    }
    if (output.dims == Shape{0} && i > 0)
      return as_warning(fault, "an empty output may be one that is not produced");
    if (i > 0 && element_count(realized) == 1 && is_placeholder(i)) return std::nullopt;
    return fault;
  }

  std::optional<Finding> check_unset(std::string_view what, std::size_t i, const std::string& realized) {
    const ParamDecl& declared = op_.outputs[Subject::output_declaration(c_, i)];
    // An output with an input's name is that input, changed in place.
    const bool in_place = std::ranges::count(op_.inputs, declared.name, &ParamDecl::name) > 0;
    if (in_place || declared.presence == Presence::kOptional || element_count(realized_[i]->shape) <= 1 ||
        realized_.size() != shapes_.outputs.size()) {
      return std::nullopt;
    }
    if (!precedents_.has_known_form(c_) &&
        (precedents_.breaks_relations(c_) || precedents_.has_strange_rank(c_)))
      return std::nullopt;
    Finding fault = disagreement(what, i, realized, "nothing");
    fault.message = fmt::format("the {} of {} is never set, but the golden gives {}", what,
                                subject_.output_name(c_, i), realized);
    fault.location = subject_.locate({});
    return fault;
  }

  std::optional<Finding> check_dtype(std::size_t i) {
    const std::optional<std::int32_t> realized = find_cann_dtype(realized_[i]->dtype);
    if (dtypes_.ending != Ending::kAccepted || !realized) return std::nullopt;
    if (!dtypes_.outputs[i].written) return check_unset("dtype", i, dtype_name(*realized));
    const std::int32_t inferred = dtypes_.outputs[i].dtype;
    const std::vector<const Combination*> combinations = matching_combinations(op_, c_);
    if (*realized == inferred || combinations.empty() || is_empty(realized_[i]->shape) ||
        realized_.size() != shapes_.outputs.size()) {
      return std::nullopt;
    }
    const std::size_t declaration = Subject::output_declaration(c_, i);
    const auto declared = [&](std::int32_t dtype) {
      return std::ranges::any_of(combinations, [&](const Combination* combination) {
        return combination->outputs[declaration].admits(dtype);
      });
    };
    // NumPy has no dtype of less than a byte, and stands in for others with their bits.
    const bool stands_in =
        !declared(*realized) && (dtype_bits(inferred) < 8 || realized_[i]->dtype == "uint8");
    if (declared(inferred) && (stands_in || is_widened(inferred, *realized))) return std::nullopt;
    if (!declared(inferred) && (!declared(*realized) || an_attribute_asks_for(inferred))) return std::nullopt;
    if (oracle_.dtype_follows_keyword(c_, i, inferred)) return std::nullopt;
    Finding fault = disagreement("dtype", i, dtype_name(*realized), dtype_name(inferred));
    fault.location = subject_.locate({dtypes_.outputs[i].rank_writer});
    if (!declared(*realized)) return as_warning(fault, "the definition sides with the dtype function");
    const bool complete = std::ranges::none_of(c_.inputs, &std::vector<Operand>::empty);
    if (complete && !declared(inferred)) return fault;
    // The definition allows both, perhaps as an attribute or an absent input decides.
    return an_attribute_sets_dtype(i) || (complete && combinations.size() == 1)
               ? fault
               : as_warning(fault, "the definition allows both");
  }

  bool has_empty_input() const {
    return std::ranges::any_of(c_.operands(), [](const Operand* operand) { return is_empty(operand->dims); });
  }

  bool an_attribute_asks_for(std::int32_t dtype) const {
    for (std::size_t i = 0; i < c_.attrs.size(); ++i) {
      if (names_dtype(op_.attrs[i].name) && c_.attrs[i].ints == std::vector<std::int64_t>{dtype}) return true;
    }
    return false;
  }

  bool has_index_input() const {
    return std::ranges::any_of(c_.operands(), [](const Operand* operand) {
      return !operand->constant && dtype_name(operand->dtype).find("float") == std::string::npos;
    });
  }

  // The case with one number or switch changed, for each of them.
  std::vector<Case> neighbours() const {
    std::vector<Case> cases;
    for (std::size_t attr = 0; attr < c_.attrs.size(); ++attr) {
      if (c_.attrs[attr].ints.size() != 1) continue;
      std::vector<std::int32_t> values = {c_.attrs[attr].ints[0] == 0 ? 1 : 0};
      if (names_dtype(op_.attrs[attr].name)) values = op_.output_dtypes();
      for (const std::int32_t value : values) cases.emplace_back(c_).attrs[attr].ints[0] = value;
    }
    return cases;
  }

  const golden::Array* realized_output(const Case& c, std::size_t i) {
    const Realized& other = oracle_.realize(c);
    return i < other.outputs.size() && other.outputs[i] && !other.remade ? &*other.outputs[i] : nullptr;
  }

  // As keep_dims does. Such a golden means the rank that it gives.
  bool an_attribute_sets_ones(std::size_t i) {
    return std::ranges::any_of(neighbours(), [&](const Case& other) {
      const golden::Array* output = realized_output(other, i);
      return output != nullptr && output->shape != realized_[i]->shape &&
             element_count(output->shape) == element_count(realized_[i]->shape);
    });
  }

  bool an_attribute_sets_dtype(std::size_t i) {
    const bool echoes = std::ranges::any_of(op_.output_dtypes(), [&](std::int32_t dtype) {
      return dtype != find_cann_dtype(realized_[i]->dtype) && oracle_.dtype_follows_keyword(c_, i, dtype);
    });
    return !echoes && std::ranges::any_of(neighbours(), [&](const Case& other) {
      const golden::Array* output = realized_output(other, i);
      return output != nullptr && output->dtype != realized_[i]->dtype;
    });
  }

  // One element stands in for an output that this call does not produce, if a switch would produce it.
  bool is_placeholder(std::size_t i) {
    return std::ranges::any_of(neighbours(), [&](const Case& other) {
      const golden::Array* output = realized_output(other, i);
      return output != nullptr && output->shape == shapes_.outputs[i].dims;
    });
  }

  Subject& subject_;
  const Interface& op_;
  GoldenOracle& oracle_;
  const Precedents& precedents_;
  const Case& c_;
  const std::vector<std::optional<golden::Array>>& realized_;
  Answer shapes_;
  Answer dtypes_;
};

bool has_elements(const Realized& realized) {
  return std::ranges::any_of(realized.outputs,
                             [](const auto& output) { return output && !is_empty(output->shape); });
}

}  // namespace

bool suits_golden(const Case& c, std::int64_t most_elements) {
  const auto is_large = [](std::int64_t number) {
    return number > kLargestGoldenSetting || number < -kLargestGoldenSetting;
  };
  std::int64_t elements = 0;
  for (const Operand* operand : c.operands()) {
    elements += std::min(checked_product(operand->dims).value_or(most_elements + 1), most_elements + 1);
    if (std::ranges::any_of(operand->values, is_large) || std::ranges::any_of(operand->dims, is_large))
      return false;
  }
  return elements <= most_elements && std::ranges::none_of(c.attrs, [&](const AttrValue& attr) {
           return !c.vouched && std::ranges::any_of(attr.ints, is_large);
         });
}

bool has_vast_output(const Answer& answer) {
  return std::ranges::any_of(answer.outputs, [](const cann::OutputResult& output) {
    return is_concrete(output.dims) &&
           checked_product(output.dims).value_or(kMostGoldenElements + 1) > kMostGoldenElements;
  });
}

void consult_golden(Subject& subject, GoldenOracle& oracle, const Precedents& precedents, const Case& c,
                    Examination& examination) {
  if (c.hiding() != Hiding::None || !suits_golden(c)) return;
  const Answer answer = subject.shapes(c);
  if (has_vast_output(answer)) return;
  const Realized& realized = oracle.realize(c);
  if (!realized.returned() || realized.remade) return;

  std::optional<Finding> fault = check_shapes_sound(subject, c, answer);
  if (!fault && answer.ending == Ending::kAccepted) {
    Comparison(subject, oracle, precedents, c).run(examination);
    return;
  }
  const auto has_no_elements = [](const Operand* operand) { return is_empty(operand->dims); };
  if (c.vouched || !has_elements(realized) || std::ranges::any_of(c.operands(), has_no_elements) ||
      !precedents.is_fair(subject, c)) {
    return;
  }
  const bool vouched_for =
      precedents.has_known_form(c) || (answer.ending != Ending::kCrashed && !precedents.breaks_relations(c) &&
                                       !precedents.has_strange_rank(c));
  if (!vouched_for) return;
  if (!fault) {
    fault = refusal(subject, c, answer);
    fault->key = "refuses what the golden accepts";
    fault->severity = Severity::Warning;
    fault->message = "the function refuses a call that the golden completes";
  }
  fault->details.push_back(fmt::format("the golden at {} completes this call", oracle.golden().location()));
  std::erase_if(examination.faults, [&](const Finding& other) { return other.key == fault->key; });
  examination.faults.push_back(std::move(*fault));
}

}  // namespace npuref::shape_check
