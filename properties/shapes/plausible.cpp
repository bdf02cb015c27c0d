#include "npuref/properties/shapes/plausible.h"

#include <algorithm>
#include <set>

#include "npuref/properties/shapes/fault.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kLargestSetting = 1 << 16;

bool ordinary_values(const Interface& op, const Case& c, std::string_view name,
                     const std::vector<std::int64_t>& values) {
  if (names_dtype(name)) {
    const std::vector<std::int32_t> dtypes = op.output_dtypes();
    return std::ranges::all_of(values,
                               [&](std::int64_t value) { return std::ranges::count(dtypes, value) > 0; });
  }
  if (!names_axis(name)) {
    return std::ranges::all_of(values,
                               [](std::int64_t value) { return value >= 0 && value <= kLargestSetting; });
  }
  std::int64_t rank = 0;
  for (const Operand* operand : c.operands()) {
    if (!operand->constant && rank == 0) rank = std::ssize(operand->dims);
  }
  std::set<std::int64_t> axes;
  return std::ranges::all_of(values, [&](std::int64_t axis) {
    return axis >= -rank && axis < rank && axes.insert(axis < 0 ? axis + rank : axis).second;
  });
}

bool ordinary_input(const Interface& op, const Case& c, const ParamDecl& param, const Operand& operand) {
  // A format has a letter for each dim, though definitions give it to a bias or a constant too.
  const bool fits_format = operand.format == kFormatNd || operand.dims.size() <= 1 ||
                           operand.dims.size() == format_name(operand.format).size();
  // A first input has nothing before it to be an axis of: there, "dims" is a shape.
  const std::string name = &param == op.inputs.data() && param.name == "dims" ? "shape" : param.name;
  return fits_format && operand.dims.size() <= kHighestRank && std::ranges::count(operand.dims, 0) == 0 &&
         operand.constant == param.value_dependent && ordinary_values(op, c, name, operand.values);
}

// The hidden answer could be the answer to `other`.
bool fits(Subject& subject, Case other, const Answer& hidden) {
  normalize(subject.op(), other);
  const Answer answer = subject.shapes(other.whole());
  const auto fit = [](const cann::OutputResult& a, const cann::OutputResult& b) {
    return !a.written || !b.written || compatible(a.dims, b.dims);
  };
  return answer.ending == Ending::kAccepted && std::ranges::equal(answer.outputs, hidden.outputs, fit);
}

template <class Edit>
Case with_hidden_edited(Case c, const Edit& edit) {
  for (Operand* operand : c.operands()) {
    if (operand->hides_anything()) edit(*operand);
  }
  return c;
}

// A function that gives the same for two inputs' shapes either way round broadcasts: they need not agree.
bool broadcasts(Subject& subject, const Case& c, std::size_t donor) {
  Case swapped = c;
  const std::vector<Operand*> operands = swapped.operands();
  const auto hidden = std::ranges::find_if(operands, &Operand::hides_anything);
  if ((*hidden)->dims == operands[donor]->dims) return false;
  std::swap((*hidden)->dims, operands[donor]->dims);
  normalize(subject.op(), swapped);
  return same_shapes(subject.shapes(swapped.whole()), subject.shapes(c.whole()));
}

bool broadcasts(Subject& subject, const Case& c) {
  const std::vector<const Operand*> operands = c.operands();
  for (std::size_t donor = 0; donor < operands.size(); ++donor) {
    if (!operands[donor]->hides_anything() && broadcasts(subject, c, donor)) return true;
  }
  return false;
}

bool assumes_same_shape(Subject& subject, const Case& c, const Answer& hidden) {
  const auto fits_in_place = [&](const Operand* donor) {
    return !donor->hides_anything() &&
           fits(subject, with_hidden_edited(c, [&](Operand& operand) { operand.dims = donor->dims; }),
                hidden);
  };
  return std::ranges::any_of(c.operands(), fits_in_place) && !broadcasts(subject, c);
}

// An output's rank is often written as that of an input that is meant to have the same.
bool assumes_rank_of_output(Subject& subject, const Case& c, const Answer& hidden) {
  const Answer whole = subject.shapes(c.whole());
  for (std::size_t i = 0; i < whole.outputs.size(); ++i) {
    const std::size_t rank = whole.outputs[i].dims.size();
    if (rank == 0 || rank == hidden.outputs[i].dims.size()) continue;
    Case other = with_hidden_edited(c, [&](Operand& operand) {
      operand.dims.resize(rank, operand.dims.back());
      operand.hidden.dims = ~std::uint32_t{0};
    });
    normalize(subject.op(), other);
    const Answer answer = subject.shapes(other);
    if (answer.ending == Ending::kAccepted && fits(subject, other, answer)) return true;
  }
  return false;
}

bool assumes_size(Subject& subject, const Case& c, const Answer& hidden) {
  std::set<std::int64_t> hidden_sizes;
  std::set<std::int64_t> sizes = {2, 3, 4};
  for (const Operand* operand : c.operands()) {
    for (std::size_t i = 0; i < operand->dims.size(); ++i)
      (operand->hidden.hides_dim(i) ? hidden_sizes : sizes).insert(operand->dims[i]);
  }
  // Dims of several sizes could each be assumed equal to something else; hiding them one by one will tell.
  if (hidden_sizes.size() > 1) return true;
  for (const AttrValue& attr : c.attrs) sizes.insert(attr.ints.begin(), attr.ints.end());
  for (const cann::OutputResult& output : hidden.outputs)
    sizes.insert(output.dims.begin(), output.dims.end());
  const bool one_is_visible = std::ranges::any_of(
      c.operands(), [](const Operand* operand) { return std::ranges::count(operand->seen_dims(), 1) > 0; });
  return std::ranges::any_of(sizes, [&](std::int64_t size) {
    const Case other = with_hidden_edited(c, [&](Operand& operand) {
      for (std::size_t i = 0; i < operand.dims.size(); ++i) {
        if (operand.hidden.hides_dim(i)) operand.dims[i] = size;
      }
    });
    return size >= (one_is_visible ? 1 : 2) && fits(subject, other, hidden) &&
           (size > 1 || !broadcasts(subject, c));
  });
}

// Rank 1 is what [-2] is mistaken for, so it is no excuse in the main input; but a bias or scale is a vector.
bool assumes_rank(Subject& subject, const Case& c, const Answer& hidden) {
  std::vector<Shape> shapes;
  for (const cann::OutputResult& output : hidden.outputs) {
    if (is_concrete(output.dims) && output.dims.size() > 1) shapes.push_back(output.dims);
  }
  for (std::size_t rank = 2; rank <= kHighestRank; ++rank) shapes.emplace_back(rank, 2);
  bool optional = true;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (const Operand& operand : c.inputs[i]) {
      if (!operand.hidden.rank) continue;
      optional = optional && subject.op().inputs[i].presence == Presence::kOptional;
      if (!c.operands()[0]->hidden.rank) shapes.push_back({operand.dims.empty() ? 1 : operand.dims.back()});
    }
  }
  const auto fits_shape = [&](const Shape& shape) {
    return fits(subject, with_hidden_edited(c, [&](Operand& operand) { operand.dims = shape; }), hidden);
  };
  return std::ranges::any_of(shapes, fits_shape) && (optional || !broadcasts(subject, c));
}

// A constant is usually a short list, or a list of pairs, of a length that the function takes for granted.
bool assumes_length(Subject& subject, const Case& c, const Answer& hidden) {
  for (std::int64_t length = 1; length <= std::int64_t{kHighestRank}; ++length) {
    for (const Shape& shape : {Shape{length}, Shape{length, 2}}) {
      const Case other = with_hidden_edited(c, [&](Operand& operand) { operand.dims = shape; });
      if (shape != Shape{1} && fits(subject, other, hidden)) return true;
    }
  }
  return false;
}

}  // namespace

bool looks_ordinary(const Interface& op, const Case& c) {
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (c.inputs[i].empty() && op.inputs[i].presence != Presence::kOptional) return false;
    for (const Operand& operand : c.inputs[i]) {
      if (!ordinary_input(op, c, op.inputs[i], operand)) return false;
    }
  }
  for (std::size_t i = 0; i < op.attrs.size(); ++i) {
    const AttrDecl& attr = op.attrs[i];
    const bool is_default = attr.has_default && attr.value == c.attrs[i];
    if (!is_default && !ordinary_values(op, c, attr.name, c.attrs[i].ints)) return false;
  }
  return !is_huge(c) && std::ranges::count(c.output_counts, 0) == 0;
}

bool did_its_work(const Interface& op, const Case& c, const Answer& answer) {
  for (std::size_t i = 0; i < answer.outputs.size(); ++i) {
    const bool in_list = op.outputs[Subject::output_declaration(c, i)].presence == Presence::kDynamic;
    if (in_list && answer.outputs.size() > op.outputs.size() && !answer.outputs[i].written) return false;
  }
  return answer.outputs.empty() || std::ranges::any_of(answer.outputs, &cann::OutputResult::written);
}

bool rests_on_assumption(Subject& subject, const Case& c, const Answer& hidden) {
  // Inputs of several shapes could each be assumed to be like another; hiding them one by one will tell.
  std::set<Shape> shapes;
  for (const Operand* operand : c.operands()) {
    if (operand->hides_anything()) shapes.insert(operand->dims);
  }
  if (shapes.size() > 1) return true;
  if (c.hiding() != Hiding::Values && assumes_same_shape(subject, c, hidden)) return true;
  if (c.hiding() == Hiding::Dims)
    return assumes_size(subject, c, hidden) || assumes_rank_of_output(subject, c, hidden);
  if (c.hiding() == Hiding::Rank) return assumes_rank(subject, c, hidden);
  return assumes_length(subject, c, hidden);
}

}  // namespace npuref::shape_check
