#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "npuref/judge/judge.h"
#include "npuref/judge/report.h"
#include "npuref/judge/symptoms.h"

namespace npuref::verify {

struct Sample {
  std::int64_t index;
  double unrounded;
  double expected;
  double actual;
  double bound;
};

// A few elements from all over an output: the same ones in whatever order they are offered.
class Sampler {
 public:
  void offer(const JudgedChunk& chunk, std::size_t i);
  void offer_wrong(const JudgedChunk& chunk);
  // By index.
  std::vector<Sample> samples() const;

 private:
  std::map<std::uint64_t, Sample> kept_;  // by a hash of the index, of which the lowest stay
  std::uint64_t highest_ = std::numeric_limits<std::uint64_t>::max();
};

struct WrongValues {
  std::int64_t nan = 0;         // where a number is right
  std::int64_t missed_nan = 0;  // a number where NaN is right
  std::int64_t nearer_zero = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();
};

// What the wrong elements of one output have in common, gathered in constant memory. Not thread-safe.
class Evidence {
 public:
  Evidence(DType dtype, Shape shape);

  void add(const JudgedChunk& chunk);

  // A sentence for each regularity: in where they lie, then in their values.
  std::vector<std::string> patterns() const;
  Look look() const { return describe_values().first; }
  ErrorMap map() const;
  const Sampler& wrong() const { return wrong_samples_; }
  const Sampler& right() const { return right_samples_; }

 private:
  // The indices at which something is wrong: all are among low, low + step, ..., high.
  struct Span {
    std::int64_t low = -1;
    std::int64_t high = -1;
    std::int64_t step = 0;

    void add(std::int64_t index);
  };

  void add_row(const JudgedChunk& chunk, std::size_t begin, std::size_t end);
  std::string describe_span(const Span& span, std::int64_t size, const std::string& along,
                            bool of_rows) const;
  void describe_places(std::vector<std::string>& patterns) const;
  std::pair<Look, std::string> describe_values() const;
  std::string describe_size() const;

  DType dtype_;
  Shape shape_;
  ErrorMap grid_;
  std::vector<std::int64_t> cell_counts_;
  std::vector<std::int64_t> cell_columns_;  // where each cell of a row starts, and the last ends
  std::vector<Span> axes_;
  Span rows_;  // of the tensor folded to [rows, last dim]
  Span flat_;
  std::int64_t count_ = 0;
  WrongValues values_;
  Sampler wrong_samples_;
  Sampler right_samples_;
};

// The value as a person needs it: the fewest digits that name it in float32, an integer's, or a scale's code.
std::string format_value(DType dtype, double value);

}  // namespace npuref::verify
