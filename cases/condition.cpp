#include "npuref/cases/condition.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "npuref/core/error.h"

namespace npuref::cases {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

std::string stripped(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
}

// At the commas outside brackets, which belong to a list attribute's value.
std::vector<std::string> split_values(std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (c == ',' && depth == 0) {
      values.emplace_back();
    } else if (c != ' ' || depth == 0) {
      values.back() += c;
    }
  }
  for (std::string& value : values) value = stripped(value);
  return values;
}

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<double> as_number(const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  // Reals are compared as the device has them.
  if (const auto* real = std::get_if<double>(&value)) return static_cast<float>(*real);
  return std::nullopt;
}

// "normal" of "data: normal", and "wide" of "data: wide range".
std::string_view data_word(std::size_t pattern) {
  const std::string_view words = kPatternNames[pattern].substr(std::string_view("data: ").size());
  return static_cast<Pattern>(pattern) == Pattern::Codes ? "codes" : words.substr(0, words.find(' '));
}

std::int64_t largest_input(const Recipe& recipe) {
  std::int64_t most = 0;
  for (std::size_t position = 0; position < recipe.call.signature().inputs.size(); ++position) {
    for (const Tensor& tensor : recipe.call.list(position)) {
      most =
          std::max(most, checked_product(tensor.shape()).value_or(std::numeric_limits<std::int64_t>::max()));
    }
  }
  return most;
}

std::vector<std::string> names_of(const Operator& op) {
  std::vector<std::string> names;
  names.reserve(op.signature.inputs.size());
  for (const InputSpec& input : op.signature.inputs) names.push_back(input.name);
  for (const AttributeSpec& attribute : op.signature.attributes) names.push_back(attribute.name);
  for (const Quantity& quantity : op.cases->plan.quantities) names.push_back(quantity.name);
  names.insert(names.end(), {"size", "data"});
  return names;
}

bool is_valid(const Call& call) {
  try {
    if (call.op().rules) infer(call);
    return call.soc() == Soc::Any || device_limits(call, call.soc()).empty();
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace

Condition::Condition(const Operator& op, std::string_view text) : text_(text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) refuse(op, "it must be NAME=VALUE,VALUE,...");
  const std::string name = stripped(text.substr(0, equals));
  const std::vector<std::string> values = split_values(text.substr(equals + 1));
  const std::size_t part = std::min(name.find_first_of(".["), name.size());
  const std::vector<Quantity>& quantities = op.cases->plan.quantities;
  const auto quantity =
      std::ranges::find_if(quantities, [&](const Quantity& q) { return same_name(q.name, name); });

  if (const auto input = op.signature.find_input(name.substr(0, part))) {
    about_input(op, *input, std::string_view(name).substr(part), values);
  } else if (const auto attribute = op.signature.find_attribute(name)) {
    about_attribute(op, *attribute, values);
  } else if (quantity != quantities.end()) {
    name_ = quantity->name;
    read_ = [of = quantity->of](const Recipe& recipe) { return of(recipe.call); };
    for (const std::string& value : values) {
      const bool is_word = !value.empty() && std::isalpha(static_cast<unsigned char>(value[0])) != 0;
      is_word ? words_.push_back(value) : add_numbers(op, value, true);
    }
    if (words_.empty()) stage_ = Stage::Extent;
  } else if (same_name(name, "size") || name == "@size") {
    name_ = "@size";
    stage_ = Stage::Extent;
    read_ = largest_input;
    for (const std::string& value : values) add_numbers(op, value, true);
  } else if (same_name(name, "data") || name == "@data") {
    about_data(op, values);
  } else {
    refuse(op, fmt::format("there is no '{}'; the names are {}", name, fmt::join(names_of(op), ", ")));
  }
}

void Condition::refuse(const Operator& op, const std::string& why) const {
  throw Error(fmt::format("{}: the condition is '{}'; {}", op.name(), text_, why));
}

void Condition::add_numbers(const Operator& op, std::string_view value, bool whole) {
  const auto number = [&](std::string_view text, std::optional<double> if_empty = {}) {
    const std::optional<double> parsed = text.empty() ? if_empty : parse_number(text);
    if (!parsed || (whole && *parsed != std::floor(*parsed))) {
      refuse(op, fmt::format("'{}' must be a {}number, a range LOW..HIGH or multiples %STEP", value,
                             whole ? "whole " : ""));
    }
    return whole ? *parsed : static_cast<float>(*parsed);
  };
  const std::size_t percent = value.find('%');
  const std::string_view range = value.substr(0, percent);
  const std::size_t dots = range.find("..");
  Run run{-kUnbounded, kUnbounded};
  if (dots != std::string_view::npos) {
    run = {number(range.substr(0, dots), run.low), number(range.substr(dots + 2), run.high)};
  } else if (percent != 0) {
    run.low = run.high = number(range);
  }
  if (percent != std::string_view::npos) {
    const std::string_view step = value.substr(percent + 1);
    const std::size_t plus = step.find('+');
    run.step = number(step.substr(0, plus));
    if (plus != std::string_view::npos) run.remainder = number(step.substr(plus + 1));
    if (run.step <= 0) refuse(op, "a step must be positive");
    run.low = std::ceil((run.low - run.remainder) / run.step) * run.step + run.remainder;
    run.high = std::floor((run.high - run.remainder) / run.step) * run.step + run.remainder;
  }
  if (run.low > run.high) refuse(op, fmt::format("'{}' holds no number", value));
  runs_.push_back(run);
}

void Condition::about_input(const Operator& op, std::size_t position, std::string_view part,
                            const std::vector<std::string>& values) {
  const InputSpec& input = op.signature.inputs[position];
  if (part.starts_with(".shape[")) part.remove_prefix(std::string_view(".shape").size());
  name_ = input.name + std::string(part);
  // Only `none` and `given` say anything of an absent input.
  const auto of_first = [position](auto read) {
    return [position, read](const Recipe& recipe) {
      const std::vector<Tensor>& given = recipe.call.list(position);
      return given.empty() ? Attribute() : Attribute(read(given.front()));
    };
  };
  if (part.empty()) {
    bool presence = false;
    for (const std::string& value : values) {
      const std::optional<DType> dtype = find_dtype(value);
      if (input.arity == Arity::Optional && (same_name(value, "none") || same_name(value, "given"))) {
        presence = true;
        if (same_name(value, "none")) words_.emplace_back("none");
        for (const DType any : input.dtypes) {
          if (same_name(value, "given")) words_.emplace_back(to_string(any));
        }
      } else if (dtype && std::ranges::count(input.dtypes, *dtype) > 0) {
        words_.emplace_back(to_string(*dtype));
      } else {
        std::vector<std::string_view> allowed(input.dtypes.size());
        std::ranges::transform(input.dtypes, allowed.begin(), [](DType any) { return to_string(any); });
        if (input.arity == Arity::Optional) allowed.insert(allowed.end(), {"none", "given"});
        refuse(op, fmt::format("{} cannot be '{}'; it must be {}", input.name, value,
                               fmt::join(allowed, " or ")));
      }
    }
    if (!presence) words_.emplace_back("none");
    read_ = [position](const Recipe& recipe) {
      const std::vector<Tensor>& given = recipe.call.list(position);
      return std::string(given.empty() ? "none" : to_string(given.front().dtype()));
    };
    return;
  }

  const bool is_indexed = part.starts_with('[') && part.ends_with(']');
  const double axis = is_indexed ? parse_number(part.substr(1, part.size() - 2)).value_or(NAN) : NAN;
  if (part == ".rank") {
    stage_ = Stage::Rank;
    read_ = of_first([](const Tensor& tensor) { return std::ssize(tensor.shape()); });
  } else if (part == ".count") {
    read_ = [position](const Recipe& recipe) { return std::ssize(recipe.call.list(position)); };
  } else if (axis == std::floor(axis) && std::abs(axis) <= kMaxRank) {
    stage_ = Stage::Extent;
    read_ = of_first([axis = static_cast<std::int64_t>(axis)](const Tensor& tensor) {
      const std::int64_t rank = std::ssize(tensor.shape());
      if (axis < -rank || axis >= rank) return Attribute("no such dim");
      return Attribute(tensor.shape()[axis < 0 ? axis + rank : axis]);
    });
  } else {
    refuse(op,
           fmt::format("write {0} for its dtype, {0}.rank, {0}.count, or a dim such as {0}[-1]", input.name));
  }
  for (const std::string& value : values) add_numbers(op, value, true);
}

void Condition::about_attribute(const Operator& op, std::size_t position,
                                const std::vector<std::string>& values) {
  const AttributeSpec& spec = op.signature.attributes[position];
  name_ = spec.name;
  read_ = [position](const Recipe& recipe) { return recipe.call.attribute(position); };
  if (spec.type == AttributeType::Float) float_attribute_ = position;
  for (const std::string& value : values) {
    const std::optional<DType> dtype = spec.type == AttributeType::DType ? find_dtype(value) : std::nullopt;
    if (dtype) {
      add_numbers(op, std::to_string(static_cast<int>(*dtype)), true);
    } else if (spec.type == AttributeType::String || value.starts_with('[')) {
      words_.push_back(value);
    } else {
      add_numbers(op,
                  same_name(value, "true")    ? "1"
                  : same_name(value, "false") ? "0"
                                              : value,
                  !float_attribute_);
    }
  }
}

void Condition::about_data(const Operator& op, const std::vector<std::string>& values) {
  name_ = "@data";
  read_ = [](const Recipe& recipe) {
    return std::string(data_word(static_cast<std::size_t>(recipe.pattern)));
  };
  std::vector<std::string_view> kinds(kPatternNames.size());
  for (std::size_t pattern = 0; pattern < kinds.size(); ++pattern) kinds[pattern] = data_word(pattern);
  for (const std::string& value : values) {
    const auto kind =
        std::ranges::find_if(kinds, [&](std::string_view word) { return same_name(word, value); });
    if (kind == kinds.end()) refuse(op, fmt::format("the kinds of data are {}", fmt::join(kinds, ", ")));
    words_.emplace_back(*kind);
  }
}

double Condition::Run::nearest(double value) const {
  // Upwards, or a small dim would go to 0.
  return std::clamp(step == 0 ? value : std::ceil((value - remainder) / step) * step + remainder, low, high);
}

std::optional<double> Condition::number(const Recipe& recipe) const {
  return runs_.empty() ? std::nullopt : as_number(read_(recipe));
}

double Condition::distance(const Recipe& recipe) const {
  const Attribute value = read_(recipe);
  if (value.index() == 0) return 0;
  const std::optional<double> number = as_number(value);
  if (!number) return std::ranges::count(words_, npuref::to_string(value)) > 0 ? 0 : 1;
  double least = 1;
  for (const Run& run : runs_) {
    const double allowed = run.nearest(*number);
    least = std::min(least, std::abs(allowed - *number) / (std::abs(allowed) + std::abs(*number) + 1));
  }
  return least;
}

double Condition::aim(double from, Random& random) const {
  const auto around =
      std::ranges::find_if(runs_, [&](const Run& run) { return run.low <= from && from <= run.high; });
  if (around != runs_.end()) return around->nearest(from);
  const Run& run = runs_[random.below(runs_.size())];
  // Often the very end of the range, else somewhat inside it.
  const double end = run.nearest(from);
  const double inside = random.below(2) * std::floor(random.unit() * std::min(std::abs(end), 4096.0) / 4);
  return run.nearest(from < end ? end + inside : end - inside);
}

void Condition::impose(Recipe& recipe) const {
  if (!float_attribute_ || distance(recipe) == 0) return;
  Random random(recipe.data_seed);
  Call call = recipe.call;
  call.set_attribute(*float_attribute_, static_cast<float>(aim(*number(recipe), random)));
  if (is_valid(call)) recipe.call = std::move(call);
}

}  // namespace npuref::cases
