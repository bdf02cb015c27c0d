#include "npuref/cases/domain.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "npuref/cases/condition.h"

namespace npuref::cases {

Domain::Domain(const Operator& op, const std::vector<std::string>& conditions) {
  for (const std::string& text : conditions) add(std::make_shared<const Condition>(op, text));
}

Domain Domain::parse(const Operator& op, std::string_view conditions) {
  std::istringstream words{std::string(conditions)};
  return {op, std::vector<std::string>(std::istream_iterator<std::string>(words), {})};
}

void Domain::add(std::shared_ptr<const Condition> condition) {
  const auto place = std::ranges::upper_bound(conditions_, condition->stage(), {}, &Condition::stage);
  conditions_.insert(place, std::move(condition));
}

bool Domain::contains(const Recipe& recipe) const {
  return std::ranges::all_of(conditions_,
                             [&](const auto& condition) { return condition->distance(recipe) == 0; });
}

bool Domain::restricts(std::string_view name) const {
  return std::ranges::count(conditions_, name, &Condition::name) > 0;
}

std::string Domain::text() const {
  std::string text;
  for (const auto& condition : conditions_) text += (text.empty() ? "" : " ") + condition->text();
  return text;
}

Domain Domain::operator&(const Domain& other) const {
  Domain both = *this;
  for (const auto& condition : other.conditions_) both.add(condition);
  return both;
}

Domain Domain::yielding_to(const Domain& other) const {
  Domain rest = *this;
  std::erase_if(rest.conditions_, [&](const auto& condition) { return other.restricts(condition->name()); });
  return rest;
}

}  // namespace npuref::cases
