#include "npuref/core/signature.h"

#include <fmt/format.h>

#include <algorithm>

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

std::string to_string(const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return fmt::to_string(*integer);
  if (const auto* real = std::get_if<float>(&value)) return fmt::to_string(*real);
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  return "unset";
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
