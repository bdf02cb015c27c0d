#include "npuref/cann/source_text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "npuref/io/mapped_file.h"
#include "npuref/io/text.h"

namespace npuref::cann {
namespace {

constexpr std::size_t kEnd = std::string_view::npos;

bool is_word_char(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// Takes a comment, a literal, a word or one other character off the front.
std::string_view take_piece(std::string_view& text) {
  std::size_t length = 1;
  if (text.starts_with("//")) {
    length = text.find('\n');
  } else if (text.starts_with("/*")) {
    length = std::min(text.find("*/", 2), text.size()) + 2;
  } else if (text[0] == '"' || text[0] == '\'') {
    while (length < text.size() && text[length] != text[0] && text[length] != '\n') {
      length += text[length] == '\\' ? 2 : 1;
    }
    ++length;
  } else if (is_word_char(text[0])) {
    while (length < text.size() && is_word_char(text[length])) ++length;
  }
  const std::string_view piece = text.substr(0, length);
  text.remove_prefix(piece.size());
  return piece;
}

// Without comments and white space.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::string_view piece = take_piece(text);
    const bool blank = std::isspace(static_cast<unsigned char>(piece[0])) != 0;
    if (!blank && !piece.starts_with("//") && !piece.starts_with("/*")) tokens.push_back(piece);
  }
  return tokens;
}

// The token after the parentheses that open at `at`.
std::size_t past_parentheses(const std::vector<std::string_view>& tokens, std::size_t at) {
  for (int depth = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "(") ++depth;
    if (tokens[at] == ")" && --depth == 0) break;
  }
  return at + 1;
}

template <class T, class Value>
void add_once(std::vector<T>& list, const Value& value) {
  if (std::ranges::find(list, value) == list.end()) list.emplace_back(value);
}

void add_literal(std::string_view token, Literals& literals) {
  constexpr std::size_t kLongestWord = 32;
  constexpr std::string_view kFormat = "FORMAT_";
  std::int64_t number = 0;
  if (token.size() >= 2 && token[0] == '"') {
    const std::string_view word = token.substr(1, token.size() - 2);
    const bool plain = std::ranges::all_of(word, [](char c) { return is_word_char(c) || c == '-'; });
    if (plain && word.size() <= kLongestWord) add_once(literals.strings, word);
  } else if (std::from_chars(token.data(), token.data() + token.size(), number).ec == std::errc()) {
    add_once(literals.integers, number);
  } else if (token.starts_with(kFormat)) {
    add_once(literals.formats, token.substr(kFormat.size()));
  }
}

}  // namespace

std::string read_source(const std::filesystem::path& path) { return std::string(io::map_file(path).text()); }

std::vector<IncludeDirective> include_directives(std::string_view text) {
  std::vector<IncludeDirective> directives;
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i] != "#" || tokens[i + 1] != "include") continue;
    const std::string_view rest = text.substr(tokens[i + 2].data() - text.data());
    const bool quoted = rest[0] == '"';
    const bool literal = quoted || rest[0] == '<';
    directives.push_back(
        {std::string(literal ? rest.substr(1, rest.find_first_of("\">\n", 1) - 1) : ""), quoted});
  }
  return directives;
}

std::vector<std::string> registered_names(std::string_view text) {
  std::vector<std::string> names;
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if ((tokens[i] == "IMPL_OP" || tokens[i] == "IMPL_OP_INFERSHAPE") && tokens[i + 1] == "(")
      add_once(names, tokens[i + 2]);
  }
  return names;
}

bool registers_shape_function(std::string_view text) {
  if (text.find("InferShape") == kEnd) return false;
  const std::vector<std::string_view> tokens = tokens_of(text);
  const auto is_setter = [](std::string_view before, std::string_view name) {
    return name == "SetInferShape" || (before == "." && name == "InferShape");
  };
  return std::ranges::adjacent_find(tokens, is_setter) != tokens.end() &&
         (mentions(text, "OP_ADD") || text.find("IMPL_OP") != kEnd);
}

std::string_view prototype_in(std::string_view text, std::string_view op) {
  if (text.find(op) == kEnd) return {};
  const std::vector<std::string_view> tokens = tokens_of(text);
  const char* begin = nullptr;
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (tokens[i] == "REG_OP" && tokens[i + 2] == op) begin = tokens[i].data();
    if (tokens[i] == "OP_END_FACTORY_REG" && begin != nullptr) return {begin, tokens[i + 3].data() + 1};
  }
  return {};
}

Restrictions restrictions_in(std::string_view text) {
  Restrictions found;
  for (std::string_view entry : io::split(text, '@')) {
    const std::size_t colon = entry.find(':');
    if (!entry.starts_with("li ") || colon == kEnd) continue;
    const std::string name(io::trim(entry.substr(3, colon - 3)));
    for (const std::string_view part : io::split(entry.substr(colon, entry.find("*/", colon) - colon), '.')) {
      std::string sentence(part);
      std::ranges::transform(sentence, sentence.begin(), [](unsigned char c) { return std::tolower(c); });
      const auto says = [&](std::string_view words) { return sentence.find(words) != kEnd; };
      if (says("only") && (says("support") || says("be set"))) found.emplace(name, sentence);
    }
  }
  return found;
}

bool mentions(std::string_view text, std::string_view identifier) {
  return text.find(identifier) != kEnd && std::ranges::count(tokens_of(text), identifier) > 0;
}

FunctionNames function_names(std::string_view text) {
  static const std::set<std::string_view> kKeywords = {"if",        "for",    "while", "switch", "catch",
                                                       "constexpr", "return", "else",  "new",    "throw"};
  const auto is_name = [](std::string_view token) {
    return is_word_char(token[0]) && !kKeywords.contains(token);
  };
  FunctionNames names;
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i + 1] != "(" || !is_name(tokens[i])) continue;
    std::size_t next = past_parentheses(tokens, i + 1);
    while (next < tokens.size() && (tokens[next] == "const" || tokens[next] == "noexcept")) ++next;
    if (next >= tokens.size()) break;
    const std::string_view before = tokens[i - 1];
    const bool after_type =
        is_name(before) || before == "*" || before == "&" || (before == ">" && i > 1 && tokens[i - 2] != "-");
    if (tokens[next] == "{" || (tokens[next] == ":" && before == ":")) names.defined.emplace(tokens[i]);
    if (tokens[next] == ";" && after_type) names.declared.emplace(tokens[i]);
  }
  return names;
}

bool defines_function(std::string_view text, std::string_view name) {
  return text.find(name) != kEnd && function_names(text).defined.contains(std::string(name));
}

void collect_literals(std::string_view text, Literals& literals) {
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t i = 0; i < tokens.size();) {
    const bool logs = tokens[i].find("_LOG") != kEnd || tokens[i].find("REPORT") != kEnd;
    if (logs && !tokens[i].ends_with("_IF") && i + 1 < tokens.size() && tokens[i + 1] == "(") {
      i = past_parentheses(tokens, i + 1);
    } else {
      add_literal(tokens[i++], literals);
    }
  }
}

}  // namespace npuref::cann
