#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "npuref/cases/recipe.h"

namespace npuref::cases {

// One NAME=VALUES of a Domain, which describes the syntax.
class Condition {
 public:
  // Throws Error for a name that the operator lacks, or values that do not suit it.
  Condition(const Operator& op, std::string_view text);

  const std::string& text() const { return text_; }
  const std::string& name() const { return name_; }  // in the signature's spelling
  // Ranks decide what a dim's index means, and attributes what a dim may be; so steering meets them in this
  // order.
  enum class Stage { Rank, Choice, Extent };
  Stage stage() const { return stage_; }

  // 0 if it holds; else up to 1, and less for a number that is closer.
  double distance(const Recipe& recipe) const;
  // What it is about, if that is a number.
  std::optional<double> number(const Recipe& recipe) const;
  // An allowed number to steer to from `from`.
  double aim(double from, Random& random) const;
  // Sets a float attribute to an allowed value if the call stays valid, as a recipe draws only a few values.
  void impose(Recipe& recipe) const;

 private:
  // Numbers from `low` to `high`; with a `step`, only those that leave `remainder`.
  struct Run {
    double low, high;
    double step = 0, remainder = 0;

    double nearest(double value) const;
  };

  void add_numbers(const Operator& op, std::string_view value, bool whole);
  void about_input(const Operator& op, std::size_t position, std::string_view part,
                   const std::vector<std::string>& values);
  void about_attribute(const Operator& op, std::size_t position, const std::vector<std::string>& values);
  void about_data(const Operator& op, const std::vector<std::string>& values);
  [[noreturn]] void refuse(const Operator& op, const std::string& why) const;

  std::string text_;
  std::string name_;
  Stage stage_ = Stage::Choice;
  std::function<Attribute(const Recipe&)> read_;  // unset where the condition does not apply
  std::vector<Run> runs_;
  std::vector<std::string> words_;
  std::optional<std::size_t> float_attribute_;
};

}  // namespace npuref::cases
