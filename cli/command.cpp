#include "npuref/cli/command.h"

#include "npuref/runtime/operators.h"

namespace npuref::cli {

const Operator& Program::get(std::string_view op) const { return get_operator_among(operators, op); }

std::vector<std::string> Program::command(std::string subcommand) const {
  std::vector<std::string> words = {name, std::move(subcommand)};
  words.insert(words.end(), operator_words.begin(), operator_words.end());
  return words;
}

Option Option::required() && {
  is_required = true;
  return std::move(*this);
}

Option Option::needs(std::vector<std::string> one_of) && {
  needed = std::move(one_of);
  return std::move(*this);
}

Option Option::excludes(std::vector<std::string> others) && {
  excluded = std::move(others);
  return std::move(*this);
}

Options option_group(const std::string& heading, Options options) {
  const std::string& first = options.front().name;
  for (Option& option : options) {
    option.group = heading;
    if (option.name != first && option.needed.empty()) option.needed = {first.substr(0, first.find(' '))};
  }
  return options;
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace npuref::cli
