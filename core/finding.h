#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace npuref::verify {

enum class Severity { Error, Warning };

// One fault, whoever found it and in whatever code.
struct Finding {
  std::string property;
  Severity severity = Severity::Error;
  bool valid_input = true;
  std::string message;  // one line
  std::vector<std::string> details;
  std::string location;          // "file:line" in the user's code, if known
  std::string case_text;         // the smallest failing case, on one line
  std::string case_json = "{}";  // the same, as a JSON object
  std::string replay;            // a shell command
  std::string key;               // the same for every showing of one fault, whatever the seed; may be empty
  bool known = false;  // the revision that the code is compared with has it too; it never fails a check
};

// A finding on its way out of a property, a law or a port. The catcher fills in what the thrower cannot know.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Finding finding) : runtime_error(finding.message), finding_(std::move(finding)) {}
  explicit Failure(const std::string& message) : Failure(Finding{.message = message}) {}

  const Finding& finding() const { return finding_; }

 private:
  Finding finding_;
};

}  // namespace npuref::verify
