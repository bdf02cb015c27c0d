#include "npuref/io/literal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "npuref/io/text.h"

namespace npuref::io {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Literal whole() {
    Literal literal = tuple_or_value(kEnd, 0);
    if (at_ < text_.size() || trim(text_).empty()) fail("a value");
    return literal;
  }

 private:
  static constexpr char kEnd = '\0';

  char peek() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return at_ < text_.size() ? text_[at_] : kEnd;
  }
  bool at_quote() { return peek() == '\'' || peek() == '"'; }
  bool take(char c) {
    if (peek() != c) return false;
    at_ = std::min(at_ + 1, text_.size());
    return true;
  }
  [[noreturn]] void fail(std::string_view wanted) const {
    const std::string cause = name_non_ascii(text_.substr(at_, text_.find_first_of(",'\"", at_) - at_));
    throw Error(fmt::format("expected {} at character {} of {}{}{}", wanted, at_ + 1, excerpt(text_),
                            cause.empty() ? "" : ": ", cause));
  }

  // Reads up to and including `close`, and tells whether there was a comma.
  bool items(Literal& into, char close, int depth) {
    if (depth > kMaxLiteralDepth)
      throw Error(fmt::format("brackets nest more than {} deep", kMaxLiteralDepth));
    for (bool comma = false;; comma = true) {
      if (take(close)) return comma;
      into.items.push_back(value(depth + 1));
      if (into.kind == Literal::Kind::Dict) {
        if (!take(':')) fail("':'");
        into.items.push_back(value(depth + 1));
      }
      if (take(close)) return comma;
      if (!take(',')) fail(close == kEnd ? "the end" : fmt::format("',' or '{}'", close));
    }
  }

  Literal tuple_or_value(char close, int depth) {
    Literal tuple{Literal::Kind::Sequence};
    if (!items(tuple, close, depth) && tuple.items.size() == 1) return std::move(tuple.items[0]);
    return tuple;
  }

  Literal value(int depth) {
    if (take('(')) return tuple_or_value(')', depth);
    if (at_quote()) {
      Literal joined{Literal::Kind::String};
      while (at_quote()) joined.text += quoted();
      return joined;
    }
    if (peek() != '[' && peek() != '{') return word();
    const bool dict = text_[at_++] == '{';
    Literal container{dict ? Literal::Kind::Dict : Literal::Kind::Sequence};
    items(container, dict ? '}' : ']', depth);
    return container;
  }

  std::string quoted() {
    if (!at_quote()) fail("a string");
    const char quote = peek();
    std::string contents;
    for (++at_; at_ < text_.size() && text_[at_] != quote; ++at_) {
      const bool escape = text_[at_] == '\\' && text_.find_first_of("\\'\"", at_ + 1) == at_ + 1;
      contents += text_[escape ? ++at_ : at_];
    }
    if (!take(quote)) fail("a closing quote");
    return contents;
  }

  Literal word() {
    const std::size_t start = at_;
    const std::string_view token = text_.substr(start, text_.find_first_of(" \t\r\n,:()[]{}", start) - start);
    at_ += token.size();
    if (token == "None") return {};
    if (token == "True" || token == "False") return {Literal::Kind::Bool, token == "True" ? "1" : "0"};
    std::string number(token);
    if ((token == "float" || token == "-float") && take('(')) {
      number = std::string(token.starts_with('-') ? "-" : "").append(trim(quoted()));
      if (!take(')')) fail("')'");
    } else if (parse_number<std::int64_t>(token) || parse_number<std::uint64_t>(token)) {
      return {Literal::Kind::Integer, number};
    }
    if (parse_number<double>(number)) return {Literal::Kind::Real, number};
    at_ = start;
    fail("a number, a quoted string, None or a bracket");
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

[[noreturn]] void refuse(const Literal& literal, std::string_view wanted) {
  throw Error(fmt::format("{} is not {}", excerpt(to_python(literal)), wanted));
}

std::string quote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? "\\" : "").push_back(c);
  return quoted + "'";
}

}  // namespace

std::int64_t Literal::integer() const {
  const std::optional<std::int64_t> value = parse_number<std::int64_t>(text);
  if (!value || !is_number()) refuse(*this, "a 64-bit integer");
  return *value;
}

double Literal::real() const {
  if (!is_number()) refuse(*this, "a number");
  return *parse_number<double>(text);
}

const std::string& Literal::string() const {
  if (kind != Literal::Kind::String) refuse(*this, "a string");
  return text;
}

const std::vector<Literal>& Literal::sequence() const {
  if (!is_sequence()) refuse(*this, "a tuple");
  return items;
}

const Literal* Literal::find(std::string_view key) const {
  if (kind != Literal::Kind::Dict) refuse(*this, "a dict");
  // As in Python, the last of equal keys counts.
  for (std::size_t i = items.size(); i > 0; i -= 2) {
    if (items[i - 2].kind == Literal::Kind::String && items[i - 2].text == key) return &items[i - 1];
  }
  return nullptr;
}

Literal parse_literal(std::string_view text) { return Parser(text).whole(); }

std::string to_python(const Literal& literal) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < literal.items.size(); ++i) {
    parts.push_back(to_python(literal.items[i]));
    if (literal.kind == Literal::Kind::Dict) parts.back() += ": " + to_python(literal.items[++i]);
  }
  switch (literal.kind) {
    case Literal::Kind::None: return "None";
    case Literal::Kind::Bool: return literal.text == "1" ? "True" : "False";
    case Literal::Kind::String: return quote(literal.text);
    case Literal::Kind::Sequence:
      return fmt::format("({}{})", fmt::join(parts, ", "), parts.size() == 1 ? "," : "");
    case Literal::Kind::Dict: return fmt::format("{{{}}}", fmt::join(parts, ", "));
    default: return literal.text;
  }
}

}  // namespace npuref::io
