#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace npuref {

// Anything that keeps npuref from doing what was asked: bad usage, an unreadable file, a limit.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A call that breaks one of its operator's labelled validity rules.
class InvalidInput : public Error {
 public:
  InvalidInput(std::string_view op, std::string_view rule, const std::string& what_is_wrong)
      : Error(std::string(op) + ": " + what_is_wrong + " [" + std::string(rule) + "]"), rule_(rule) {}

  const std::string& rule() const { return rule_; }

 private:
  std::string rule_;
};

// The operator's data has not all arrived. The device would wait; a caller may try again.
class NotReady : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

}  // namespace npuref
