#include "npuref/core/signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace npuref {
namespace {

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
char lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

template <class Spec>
std::optional<std::size_t> find(const std::vector<Spec>& specs, std::string_view name) {
  // Our own code spells names exactly, and asks on every call.
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].name == name) return i;
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (same_name(specs[i].name, name) || same_name(specs[i].alias, name)) return i;
  }
  return std::nullopt;
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  std::size_t i = a.find_first_not_of('_');
  std::size_t j = b.find_first_not_of('_');
  if (i == std::string_view::npos) return false;
  while (i != std::string_view::npos && j != std::string_view::npos && lower(a[i]) == lower(b[j])) {
    i = a.find_first_not_of('_', i + 1);
    j = b.find_first_not_of('_', j + 1);
  }
  return i == std::string_view::npos && j == std::string_view::npos;
}

std::string snake_case(std::string_view name) {
  std::string result;
  for (const char c : name) {
    if (is_upper(c) && !result.empty()) result += '_';
    result += lower(c);
  }
  return result;
}

double as_written(float value) {
  const std::string text = fmt::to_string(value);
  double result = value;
  std::from_chars(text.data(), text.data() + text.size(), result);
  return static_cast<float>(result) == value ? result : value;
}

std::string to_string(const Attribute& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "unset";
        } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
          return fmt::format("{}", held);
        } else {
          return fmt::format("[{}]", fmt::join(held, ","));
        }
      },
      value);
}

bool Signature::runs_on(Soc soc) const {
  return soc == Soc::Any || chips.empty() || std::ranges::count(chips, soc) > 0;
}

std::optional<std::size_t> Signature::find_input(std::string_view wanted) const {
  return find(inputs, wanted);
}

std::optional<std::size_t> Signature::find_output(std::string_view wanted) const {
  return find(outputs, wanted);
}

std::optional<std::size_t> Signature::find_attribute(std::string_view wanted) const {
  return find(attributes, wanted);
}

}  // namespace npuref
