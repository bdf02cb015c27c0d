#pragma once

#include <map>
#include <set>

#include "npuref/golden/python_golden.h"
#include "npuref/properties/shapes/case.h"

namespace npuref::shape_check {

// What the golden made of a case.
struct Realized {
  std::vector<std::optional<golden::Array>> outputs;  // nothing for one that it skips
  std::string failure;                                // empty if it returned
  std::vector<std::string> lines;                     // where it raised
  std::optional<Case> remade;  // the case that the outputs belong to, if the input function changed it

  bool returned() const { return failure.empty(); }
};

// Unset for a kind that a golden is not given.
Attribute to_attribute(const AttrValue& value);

// The definition's dtype for an output, or the one of its dtypes that an attribute or else the first input
// names.
std::int32_t declared_dtype(const Interface& op, const Case& c, std::size_t output);

// The case's attributes and the types of its operands, as a golden is told them.
golden::Request to_request(const Interface& op, const Case& c);

// Runs an operator's golden on cases, with data that it makes up.
class GoldenOracle {
 public:
  GoldenOracle(const Interface& op, std::unique_ptr<golden::PythonGolden> golden);

  const golden::PythonGolden& golden() const { return *golden_; }

  const Realized& realize(const Case& c);

  // These take a case on which the golden returned.
  // Whether other data gives the output another shape.
  bool shape_follows_data(const Case& c, std::size_t output);
  // Whether the output takes that dtype when TTK's `output_dtypes` names it.
  bool dtype_follows_keyword(const Case& c, std::size_t output, std::int32_t dtype);

  std::int64_t calls() const { return calls_; }
  // A golden that has used up its CPU time is asked nothing new.
  static constexpr double kSeconds = 5;
  bool is_spent() const { return seconds_ >= kSeconds; }
  std::int64_t calls_out_of_time() const { return calls_out_of_time_; }
  // Of the calls that failed for want of it.
  const std::map<std::string, std::int64_t>& missing_modules() const { return missing_modules_; }

 private:
  // Integer inputs are mostly indices, counts or offsets, which one of the first five suits.
  enum class Data { ZeroIndices, OneIndices, RisingIndices, RowOffsets, FromInputFunction, Zeros, Mixed };

  golden::Request request_for(const Case& c, Data data) const;
  Realized run(const Case& c, const golden::Request& request);

  const Interface& op_;
  std::unique_ptr<golden::PythonGolden> golden_;
  std::vector<Data> data_ = {Data::ZeroIndices};  // the one that last worked comes first
  std::map<std::string, std::pair<Realized, Data>> known_;
  std::map<std::vector<std::string>, int> vain_retries_;  // by where the golden raised
  std::map<std::string, std::int64_t> missing_modules_;
  std::int64_t calls_ = 0;
  std::int64_t calls_out_of_time_ = 0;
  double seconds_ = 0;
};

}  // namespace npuref::shape_check
