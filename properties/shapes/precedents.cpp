#include "npuref/properties/shapes/precedents.h"

#include <algorithm>
#include <functional>
#include <set>

#include "npuref/properties/shapes/golden_conventions.h"

namespace npuref::shape_check {
namespace {

constexpr std::int64_t kCallsForRelation = 3;  // fewer may agree by chance
constexpr std::int64_t kNonsenseNumber = 97;
constexpr std::size_t kNonsenseLength = 13;
constexpr std::string_view kNonsenseWord = "nonsense";

bool has(const auto& range, const auto& value) { return std::ranges::find(range, value) != range.end(); }

// The first input that is not a constant.
const Operand& main_operand(const Case& c) {
  static const Operand none;
  for (const Operand* operand : c.operands()) {
    if (!operand->constant) return *operand;
  }
  return none;
}

template <class Edit>
Case edited(Case c, const Edit& edit) {
  c.disown();
  edit(c);
  return c;
}

// A function that refuses nonsense vouches for what it accepts.
template <class Edit>
bool refuses(Subject& subject, const Case& c, const Edit& edit) {
  return subject.shapes(edited(c, edit)).ending == Ending::kRefused;
}

bool are_distinct_axes(const std::vector<std::int64_t>& axes, std::int64_t rank) {
  std::set<std::int64_t> seen;
  return std::ranges::all_of(axes, [&](std::int64_t axis) {
    return axis >= -rank && axis < rank && seen.insert(axis < 0 ? axis + rank : axis).second;
  });
}

// The layout that a format attribute or the first input names.
std::string layout_of(const Case& c) {
  for (const AttrValue& attr : c.attrs) {
    if (attr.kind != AttrKind::kString) continue;
    if (find_format(attr.strings[0]).value_or(kFormatNd) != kFormatNd) return attr.strings[0];
  }
  return format_name(main_operand(c).format);
}

bool spares_batch_and_channels(const Case& c, std::string_view name, const std::vector<std::int64_t>& list) {
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] != 1 && is_for_batch_or_channels(c, name, list.size(), i)) return false;
  }
  return true;
}

// Pooling is not meant for a window that lies wholly in the padding.
bool pads_are_narrower_than_window(const Interface& op, const Case& c) {
  std::vector<std::int64_t> window;
  std::vector<std::int64_t> pads;
  for (std::size_t i = 0; i < op.attrs.size(); ++i) {
    if (name_has(op.attrs[i].name, {"ksize", "kernel_size"})) window = c.attrs[i].ints;
    if (name_has(op.attrs[i].name, {"_pads_", "_padding_"}) && pads.empty()) pads = c.attrs[i].ints;
  }
  if (window.size() >= 4) {
    window.erase(layout_of(c).ends_with('C') ? window.end() - 1 : window.begin() + 1);
    window.erase(window.begin());
  }
  if (window.empty()) return true;
  const std::size_t each = pads.size() % window.size() == 0 ? pads.size() / window.size() : 0;
  for (std::size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= (each > 0 ? window[i / each] : std::ranges::min(window))) return false;
  }
  return true;
}

// A norm's gamma is mostly a vector, and all of the data, x1 and x2, has one shape.
bool is_strange_for_a_norm(const Interface& op, const Case& c, std::size_t input) {
  const auto is_gamma = [](const ParamDecl& declared) { return name_has(declared.name, {"gamma"}); };
  const Shape& dims = c.inputs[input][0].dims;
  const Shape& data = main_operand(c).dims;
  if (is_gamma(op.inputs[input])) return dims.size() != 1;
  return std::ranges::any_of(op.inputs, is_gamma) && name_has(op.inputs[input].name, {"_x2_"}) &&
         dims != data;
}

bool has_form_of(const Case& known, const Case& c) {
  struct Dim {
    const Operand* operand;
    std::int64_t before;
    std::int64_t now;
  };
  std::vector<Dim> dims;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (std::size_t k = 0; k < c.inputs[i].size(); ++k) {
      if (known.inputs[i].empty()) return false;
      const Operand& now = c.inputs[i][k];
      const Operand& before = known.inputs[i][std::min(k, known.inputs[i].size() - 1)];
      if (now.constant) continue;
      if (now.dims.size() != before.dims.size()) return false;
      for (std::size_t d = 0; d < now.dims.size(); ++d) dims.push_back({&now, before.dims[d], now.dims[d]});
    }
  }
  return std::ranges::all_of(dims, [&](const Dim& a) {
    return std::ranges::all_of(dims, [&](const Dim& b) {
      return a.operand == b.operand ||
             ((a.before == 1) == (a.now == 1) && (a.before != b.before || a.now == b.now));
    });
  });
}

}  // namespace

bool name_has(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string padded = "_" + snake_case(name) + "_";
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return padded.find(word) != std::string::npos; });
}

bool is_for_batch_or_channels(const Case& c, std::string_view name, std::size_t length, std::size_t index) {
  return length >= 4 && length == main_operand(c).dims.size() &&
         name_has(name, {"size", "kernel", "stride", "dilation", "rate"}) &&
         !name_has(name, {"input", "output", "filter"}) &&
         (index == 0 || index == (layout_of(c).ends_with('C') ? length - 1 : 1));
}

Precedents::Precedents(const Interface& op, const std::vector<Case>& calls, const cann::Program& program,
                       GoldenOracle& oracle)
    : op_(op), literals_(program.literals), restrictions_(program.restrictions), oracle_(oracle) {
  std::ranges::copy_if(calls, std::back_inserter(calls_), &Case::vouched);
}

template <class Holds>
bool Precedents::some_value(std::size_t attr, const Holds& holds) const {
  const AttrDecl& declared = op_.attrs[attr];
  return (declared.has_default && holds(declared.value)) ||
         std::ranges::any_of(calls_, [&](const Case& known) { return holds(known.attrs[attr]); });
}

bool Precedents::has_known_form(const Case& c) const {
  return c.vouched || std::ranges::any_of(calls_, [&](const Case& known) { return has_form_of(known, c); });
}

bool Precedents::breaks_relations(const Case& c) const {
  using Relation = bool (*)(const Shape&, const Shape&);
  constexpr Relation kRelations[] = {
      [](const Shape& a, const Shape& b) { return a == b; }, fits_into,
      [](const Shape& a, const Shape& b) { return a.size() == b.size(); },
      [](const Shape& a, const Shape& b) { return a.size() < 2 || b.size() < 2 || a.back() == b.back(); }};
  const auto breaks = [&](std::size_t i, std::size_t j, Relation holds) {
    const auto has_both = [&](const Case& call) {
      return !call.inputs[i].empty() && !call.inputs[j].empty();
    };
    const auto keeps = [&](const Case& call) {
      return !has_both(call) || holds(call.inputs[i][0].dims, call.inputs[j][0].dims);
    };
    return !keeps(c) && !c.inputs[i][0].constant && !c.inputs[j][0].constant &&
           std::ranges::count_if(calls_, has_both) >= kCallsForRelation && std::ranges::all_of(calls_, keeps);
  };
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    for (std::size_t j = 0; j < c.inputs.size(); ++j) {
      if (std::ranges::any_of(kRelations, std::bind_front(breaks, i, j))) return true;
    }
  }
  return false;
}

bool Precedents::has_strange_rank(const Case& c) const {
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    std::multiset<std::size_t> ranks;
    for (const Case& call : calls_) {
      if (!call.inputs[i].empty()) ranks.insert(call.inputs[i][0].dims.size());
    }
    if (c.inputs[i].empty() || c.inputs[i][0].constant) continue;
    const std::size_t rank = c.inputs[i][0].dims.size();
    if (std::ssize(ranks) >= kCallsForRelation && *ranks.begin() == *ranks.rbegin() && !ranks.contains(rank))
      return true;
    if (ranks.empty() && is_strange_for_a_norm(op_, c, i)) return true;
  }
  return false;
}

bool Precedents::has_unsupported_setting(const Case& c) const {
  for (std::size_t attr = 0; attr < c.attrs.size(); ++attr) {
    const AttrValue& value = c.attrs[attr];
    if ((value.kind != AttrKind::kBool && value.kind != AttrKind::kInt) ||
        some_value(attr, [&](const AttrValue& known) { return known == value; }))
      continue;
    const std::string word = value.kind == AttrKind::kInt ? std::to_string(value.ints[0])
                             : value.ints[0] != 0         ? "true"
                                                          : "false";
    const auto [first, end] = restrictions_.equal_range(op_.attrs[attr].name);
    if (first != end &&
        std::none_of(first, end, [&](const auto& entry) { return cann::mentions(entry.second, word); }))
      return true;
  }
  return false;
}

std::vector<std::string> Precedents::words_for(std::size_t attr) const {
  std::vector<std::string> words;
  some_value(attr, [&](const AttrValue& value) {
    if (!value.strings.empty() && !has(words, value.strings[0])) words.push_back(value.strings[0]);
    return false;
  });
  for (const std::string& word : oracle_.golden().words()) {
    if (has(literals_.strings, word) && !has(words, word)) words.push_back(word);
  }
  return words;
}

bool Precedents::is_fair_word(Subject& subject, const Case& c, std::size_t attr) const {
  const std::string& word = c.attrs[attr].strings[0];
  const auto make_nonsense = [&](Case& other) { other.attrs[attr].strings[0] = kNonsenseWord; };
  const bool golden_knows_it = has(oracle_.golden().words(), word);
  if (find_format(word).has_value() != name_has(op_.attrs[attr].name, {"format", "layout"})) return false;
  if (refuses(subject, c, make_nonsense) || (golden_knows_it && has(literals_.strings, word))) return true;
  // A golden may hand the word on to a library that knows it.
  return (golden_knows_it || has(literals_.strings, word)) && oracle_.realize(c).returned() &&
         !oracle_.realize(edited(c, make_nonsense)).returned();
}

bool Precedents::is_fair_length(Subject& subject, const Case& c, std::size_t attr) const {
  const std::size_t length = c.attrs[attr].ints.size();
  const std::size_t rank = main_operand(c).dims.size();
  if (some_value(attr, [&](const AttrValue& value) { return value.ints.size() == length; })) return true;
  if (length == 0) return false;
  if (names_axis(op_.attrs[attr].name) || name_has(op_.attrs[attr].name, {"shape"})) return true;
  if (refuses(subject, c, [&](Case& other) { other.attrs[attr].ints.resize(kNonsenseLength, 1); }))
    return true;
  // With nothing to go by, one entry or two for each dim, or for each but the batch and the channels.
  return !some_value(attr, [](const AttrValue& value) { return !value.ints.empty(); }) &&
         has(std::array{rank, rank - 2, 2 * rank, 2 * rank - 4}, length);
}

bool Precedents::is_fair_number(Subject& subject, const Case& c, std::size_t attr, std::size_t index) const {
  const std::string& name = op_.attrs[attr].name;
  const std::int64_t number = c.attrs[attr].ints[index];
  if (some_value(attr, [&](const AttrValue& value) { return has(value.ints, number); })) return true;
  if (names_dtype(name)) return has(op_.output_dtypes(), number);
  if (name_has(name, {"mode", "type", "flag", "method", "alg", "version", "reduction", "layout", "format"})) {
    return number == 0 || number == 1 || (number > 0 && refuses(subject, c, [&](Case& other) {
                                            other.attrs[attr].ints[index] = kNonsenseNumber;
                                          }));
  }
  return number > 0 || (number == 0 && name_has(name, {"pad", "offset", "begin", "start", "index", "dims"}));
}

bool Precedents::is_fair_attribute(Subject& subject, const Case& c, std::size_t attr) const {
  const AttrValue& value = c.attrs[attr];
  const std::string& name = op_.attrs[attr].name;
  const bool known = some_value(attr, [&](const AttrValue& other) { return other == value; });
  if (value.kind == AttrKind::kString) return known || is_fair_word(subject, c, attr);
  if (value.kind != AttrKind::kInt && value.kind != AttrKind::kListInt && value.kind != AttrKind::kType)
    return true;
  if (value.kind == AttrKind::kListInt &&
      !(spares_batch_and_channels(c, name, value.ints) && is_fair_length(subject, c, attr))) {
    return false;
  }
  if (names_axis(name) && value.kind != AttrKind::kType) {
    const std::int64_t rank = std::ssize(main_operand(c).dims);
    if (are_distinct_axes(value.ints, rank)) return true;
    // An axis of the output, or a number that stands for "none".
    return (known && std::ranges::any_of(value.ints, [](std::int64_t axis) { return std::abs(axis) > 8; })) ||
           (value.ints.size() == 1 && are_distinct_axes(value.ints, rank + 1) &&
            refuses(subject, c, [&](Case& other) { other.attrs[attr].ints[0] = kNonsenseNumber; }));
  }
  for (std::size_t index = 0; index < value.ints.size(); ++index) {
    if (!is_fair_number(subject, c, attr, index)) return false;
  }
  return true;
}

bool Precedents::has_fair_constants(const Case& c) const {
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    const std::string& name = op_.inputs[i].name;
    for (const Operand& operand : c.inputs[i]) {
      if (!op_.inputs[i].value_dependent) continue;
      const bool is_mask =
          std::ssize(calls_) >= kCallsForRelation && std::ranges::all_of(calls_, [&](const Case& known) {
            return !known.inputs[i].empty() && !known.inputs[i][0].values.empty() &&
                   std::ranges::max(known.inputs[i][0].values) <= 1;
          });
      const auto is_fair_value = [&](std::int64_t value) {
        return (value > 0 && (value == 1 || !is_mask)) ||
               (value == 0 && !name_has(name, {"size", "shape", "stride", "num", "_k_"})) ||
               std::ranges::any_of(calls_, [&](const Case& known) {
                 return !known.inputs[i].empty() && has(known.inputs[i][0].values, value);
               });
      };
      const bool fair = i > 0 && names_axis(name)
                            ? are_distinct_axes(operand.values, std::ssize(main_operand(c).dims))
                            : std::ranges::all_of(operand.values, is_fair_value);
      const bool known_rank = std::ranges::any_of(calls_, [&](const Case& known) {
        return !known.inputs[i].empty() && known.inputs[i][0].dims.size() == operand.dims.size();
      });
      const bool fair_rank = known_rank || operand.dims.size() <= 1 || name_has(name, {"pad", "crop"});
      if (!operand.constant || operand.values.empty() || !fair || !fair_rank) return false;
    }
  }
  return true;
}

bool Precedents::has_fair_formats(Subject& subject, const Case& c) const {
  const Operand& main = main_operand(c);
  const std::string layout = layout_of(c);
  for (const Operand* operand : c.operands()) {
    const std::size_t rank = operand->dims.size();
    if (operand->format == kFormatNd || (operand != &main && rank <= 1)) continue;
    if (rank != format_name(operand->format).size()) return false;
  }
  if (main.format != kFormatNd) return format_name(main.format) == layout;
  if (layout != "ND" && layout.size() != main.dims.size()) return has_known_form(c);
  // ND says nothing of where the channels are, so the function must not go by it.
  for (const std::string_view name : {"NCHW", "NHWC", "NCDHW", "NDHWC"}) {
    if (name.size() != main.dims.size() || (layout != "ND" && layout != name)) continue;
    const Case laid_out = edited(c, [&](Case& other) {
      for (Operand* operand : other.operands()) operand->format = *find_format(name);
    });
    const Answer answer = subject.shapes(laid_out);
    const bool differs = answer.ending == Ending::kAccepted &&
                         !std::ranges::equal(answer.outputs, subject.shapes(c).outputs, {},
                                             &cann::OutputResult::dims, &cann::OutputResult::dims);
    // Channels first is what ND usually stands for.
    if (differs && (layout != "ND" || name[1] == 'C')) return false;
  }
  return true;
}

// A function that reads past a rank here, but not at a higher one, is meant for the higher.
bool Precedents::has_fair_rank(Subject& subject, const Case& c) const {
  const std::size_t rank = main_operand(c).dims.size();
  if (has_known_form(c)) return true;
  if (rank == 0) return false;
  if (subject.shapes(c).trace.past_rank == 0) return true;
  for (const bool all : {false, true}) {
    Case higher = c;
    for (std::size_t more = rank; more < 6; ++more) {
      for (Operand* operand : higher.operands()) {
        if (!operand->constant && (all || operand->dims.size() == more))
          operand->dims.insert(operand->dims.begin(), 2);
      }
      const Answer answer = subject.shapes(higher);
      if (answer.ending == Ending::kAccepted && answer.trace.past_rank == 0) return false;
    }
  }
  return true;
}

bool Precedents::is_fair(Subject& subject, const Case& c) const {
  if (c.vouched) return true;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) {
    if (c.inputs[i].empty() && op_.inputs[i].presence != Presence::kOptional) return false;
  }
  if (has(c.output_counts, 0U) || !has_fair_constants(c) || !pads_are_narrower_than_window(op_, c))
    return false;
  for (std::size_t attr = 0; attr < c.attrs.size(); ++attr) {
    if (!is_fair_attribute(subject, c, attr)) return false;
  }
  return has_fair_formats(subject, c) && has_fair_rank(subject, c);
}

}  // namespace npuref::shape_check
