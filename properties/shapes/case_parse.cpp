#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"
#include "npuref/properties/shapes/case_text.h"

namespace npuref::shape_check {
namespace {

using io::Literal;

constexpr std::size_t kEnd = std::string_view::npos;
constexpr std::int64_t kMostMembers = 1024;

// Split at white space, but not within quotes or brackets.
std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  char quote = 0;
  int depth = 0;
  for (std::size_t begin = 0, i = 0; i <= text.size(); ++i) {
    if (i == text.size() ||
        (quote == 0 && depth <= 0 && std::isspace(static_cast<unsigned char>(text[i])) != 0)) {
      if (i > begin) words.push_back(text.substr(begin, i - begin));
      begin = i + 1;
    } else if (quote != 0) {
      if (text[i] == quote && text[i - 1] != '\\') quote = 0;
    } else if (text[i] == '"' || text[i] == '\'') {
      quote = text[i];
    } else {
      depth += static_cast<int>(text[i] == '[') - static_cast<int>(text[i] == ']');
    }
  }
  return words;
}

std::int64_t count_of(std::string_view text) {
  const std::int64_t count = io::parse_number<std::int64_t>(text).value_or(-1);
  if (count < 0 || count > kMostMembers)
    throw Error(fmt::format("a list has from 0 to {} members", kMostMembers));
  return count;
}

std::int32_t dtype_of(std::string_view name) {
  if (const auto dtype = find_cann_dtype(name)) return *dtype;
  throw Error(io::excerpt(name) + " is not a dtype");
}

// TYPE/FORMAT:VALUES
Operand parse_operand(std::string_view text, std::int32_t usual_dtype) {
  const std::size_t colon = text.find(':');
  const std::size_t slash = text.substr(0, colon).find('/');
  const auto [dtype, dims, veil] = io::split_type(text.substr(0, std::min(slash, colon)));
  if (!is_concrete(dims)) throw Error("give each dim's real size; ?8 is a dim of 8 that is seen as -1");
  const std::string_view format = slash == kEnd ? "ND" : text.substr(0, colon).substr(slash + 1);
  if (!find_format(format)) throw Error(io::excerpt(format) + " is not a format");
  Operand operand{.dtype = dtype.empty() ? usual_dtype : dtype_of(dtype),
                  .format = *find_format(format),
                  .dims = dims,
                  .hidden = veil};
  if (colon == kEnd) return operand;
  operand.hidden.values = text.substr(colon + 1).starts_with('?');
  const Tensor values =
      io::parse_values(Tensor::placeholder(DType::Int64, dims),
                       io::split(text.substr(colon + (operand.hidden.values ? 2 : 1)), ','));
  operand.values.assign(values.as<std::int64_t>().begin(), values.as<std::int64_t>().end());
  return operand;
}

// "float16[8,3],[8]"
std::vector<Expected> parse_expected(std::string_view text) {
  std::vector<Expected> outputs;
  do {
    const std::size_t end = std::min(text.find(']'), text.size() - 1) + 1;
    const auto [dtype, dims, veil] = io::split_type(text.substr(0, end));
    if (!is_well_formed(dims)) throw Error(to_string(dims) + " is not a shape");
    outputs.push_back({veil.over(dims), dtype.empty() ? std::nullopt : std::optional(dtype_of(dtype))});
    text.remove_prefix(end);
    if (text.starts_with(',')) text.remove_prefix(1);
  } while (!text.empty());
  return outputs;
}

// A bare word is a string, as on npuref's other command lines.
Literal literal_of(std::string_view text, AttrKind kind) {
  const bool word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
  if (word || (kind == AttrKind::kString && text.find_first_of("'\"") != 0))
    return {Literal::Kind::String, std::string(text)};
  if (kind != AttrKind::kListBool || !text.starts_with('[')) return io::parse_literal(text);
  Literal list{Literal::Kind::Sequence};
  for (const std::string_view item : io::split(text.substr(1, text.find(']') - 1), ','))
    list.items.push_back(literal_of(item, AttrKind::kBool));
  return list;
}

void append_element(const Literal& literal, AttrValue& value) {
  const bool text = literal.kind == Literal::Kind::String;
  switch (value.kind) {
    case AttrKind::kString:
    case AttrKind::kListString: value.strings.push_back(literal.string()); return;
    case AttrKind::kFloat:
    case AttrKind::kListFloat:
      value.floats.push_back(
          static_cast<float>(text ? io::parse_literal(literal.text).real() : literal.real()));
      return;
    case AttrKind::kListListInt:
      value.row_lengths.push_back(std::ssize(literal.sequence()));
      for (const Literal& item : literal.sequence()) value.ints.push_back(item.integer());
      return;
    default:
      if (text && (same_name(literal.text, "true") || same_name(literal.text, "false"))) {
        value.ints.push_back(same_name(literal.text, "true") ? 1 : 0);
      } else {
        value.ints.push_back(text && find_cann_dtype(literal.text) ? *find_cann_dtype(literal.text)
                                                                   : literal.integer());
      }
  }
}

class Parser {
 public:
  explicit Parser(const Interface& op) : op_(op), plain_(plain_case(op, {})), case_(plain_) {
    for (std::vector<Operand>& members : case_.inputs) members.clear();
  }

  void read(std::string_view word) {
    const std::string_view name = word.substr(0, word.find('='));
    const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
    if (name.starts_with('@')) {
      read_setting(name, value);
    } else if (name == word) {
      throw Error("expected NAME=VALUE");
    } else if (!read_input(name, value) && !read_attr(name, value)) {
      throw Error(fmt::format("{} has no input or attribute of that name", op_.name()));
    }
  }

  Case finish() {
    const Shape first = case_.operands().empty() ? Shape{1} : case_.operands()[0]->dims;
    const Case like_first = plain_case(op_, first);
    std::size_t longest = 1;
    for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
      if (case_.inputs[i].empty() && op_.inputs[i].presence == Presence::kRequired)
        case_.inputs[i] = like_first.inputs[i];
      longest = std::max(longest, case_.inputs[i].size());
    }
    for (std::size_t i = 0; i < op_.outputs.size() && !counts_given_; ++i) {
      if (op_.outputs[i].presence == Presence::kDynamic) case_.output_counts[i] = longest;
    }
    const std::uint32_t outputs = std::reduce(case_.output_counts.begin(), case_.output_counts.end());
    if (case_.expected.size() > outputs) {
      throw Error(fmt::format("@expect gives {} shapes, but {} has {} output{}", case_.expected.size(),
                              op_.name(), outputs, outputs == 1 ? "" : "s"));
    }
    normalize(op_, case_);
    return case_;
  }

 private:
  void read_setting(std::string_view name, std::string_view value) {
    if (name == "@valid") {
      case_.vouched = true;
    } else if (name == "@logging") {
      case_.logging = true;
    } else if (name == "@expect") {
      case_.expected = parse_expected(value);
      case_.vouched = true;
    } else if (name == "@soc") {
      case_.soc = value;
    } else if (name == "@outputs") {
      const std::vector<std::string_view> counts = io::split(value, ',');
      if (counts.size() != op_.outputs.size())
        throw Error(fmt::format("{} declares {} outputs", op_.name(), op_.outputs.size()));
      std::ranges::transform(counts, case_.output_counts.begin(), count_of);
      counts_given_ = true;
    } else {
      throw Error("the settings are @expect, @outputs, @soc, @valid and @logging");
    }
  }

  bool read_input(std::string_view name, std::string_view value) {
    const std::string_view base = name.substr(0, name.find('.'));
    for (std::size_t i = 0; i < op_.inputs.size(); ++i) {
      if (!same_name(op_.inputs[i].name, base)) continue;
      std::vector<Operand>& members = case_.inputs[i];
      const std::int64_t member = base == name ? 0 : count_of(name.substr(base.size() + 1));
      if (member != std::ssize(members) || (member > 0 && op_.inputs[i].presence != Presence::kDynamic)) {
        if (read_attr(name, value)) return true;  // An attribute may share an input's name.
        throw Error("an input is given once, and a list's members in order from 0");
      }
      members.push_back(parse_operand(value, plain_.inputs[i][0].dtype));
      return true;
    }
    return false;
  }

  bool read_attr(std::string_view name, std::string_view value) {
    for (std::size_t i = 0; i < op_.attrs.size(); ++i) {
      if (!same_name(op_.attrs[i].name, name)) continue;
      if (!attrs_given_.insert(i).second) throw Error("that attribute is given twice");
      const AttrKind kind = op_.attrs[i].value.kind;
      case_.attrs[i] = to_attr_value(kind, literal_of(value, kind));
      return true;
    }
    return false;
  }

  const Interface& op_;
  Case plain_;
  Case case_;
  std::set<std::size_t> attrs_given_;
  bool counts_given_ = false;
};

}  // namespace

AttrValue to_attr_value(AttrKind kind, const Literal& literal) {
  AttrValue value{.kind = kind};
  if (kind >= AttrKind::kListInt && literal.is_sequence()) {
    for (const Literal& item : literal.items) append_element(item, value);
  } else {
    append_element(literal, value);
  }
  return value;
}

std::string_view operator_named_in(std::string_view text) {
  const std::vector<std::string_view> words = words_of(text);
  return words.empty() || words[0].find_first_of("=@") != kEnd ? "" : words[0];
}

Case parse_case(const Interface& op, std::string_view text) {
  Parser parser(op);
  const std::vector<std::string_view> words = words_of(text);
  for (std::size_t i = operator_named_in(text).empty() ? 0 : 1; i < words.size(); ++i) {
    io::at_place(io::excerpt(words[i]), [&] { parser.read(words[i]); });
  }
  return parser.finish();
}

}  // namespace npuref::shape_check
