#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npuref::cases {

// SplitMix64: the same stream on every platform, which the standard distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  // An independent stream for case `index` of whatever `name` stands for.
  Random(std::uint64_t seed, std::string_view name, std::uint64_t index);

  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>((next() >> 32) * bound >> 32);
  }
  // In [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

// The choices that built a case. Replaying a tape builds the case again; shorter and smaller builds a simpler
// one.
using Tape = std::vector<std::uint64_t>;

// "3,0,12", for --replay, and back. Parsing throws Error.
std::string to_string(const Tape& tape);
Tape parse_tape(std::string_view text);

// A sequence of bounded integer choices, which every generator draws from. Choice 0 is always the simplest.
class Choices {
 public:
  explicit Choices(Random random) : source_(Source::Random), random_(random) {}
  // Past the end of a tape or of a fuzzer's bytes, every choice is 0. Both must outlive the object.
  explicit Choices(const Tape& tape) : source_(Source::Tape), tape_(tape) {}
  explicit Choices(std::span<const std::uint8_t> bytes) : source_(Source::Bytes), bytes_(bytes) {}
  explicit Choices(Tape&&) = delete;

  // In [0, bound).
  std::uint32_t below(std::uint32_t bound);
  // In [low, high], a range of under 2^32 values.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + below(static_cast<std::uint32_t>(high - low + 1));
  }
  // True once in `n` times; false is the simpler.
  bool one_in(std::uint32_t n) { return below(n) == n - 1; }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  template <class Range>
  const auto& pick_from(const Range& options) {
    return options[below(std::size(options))];
  }

  // What `sample` draws, however it is biased, kept within [low, high]. The tape holds the number itself and
  // not the choices behind it, so a dim can be bisected or set.
  template <class Sample>
  std::int64_t number(std::int64_t low, std::int64_t high, const Sample& sample) {
    const std::size_t place = recorded_.size();
    std::uint64_t above_low = place < tape_.size() ? tape_[place] : 0;
    if (source_ != Source::Tape) above_low = std::max<std::int64_t>(sample(), low) - low;
    recorded_.resize(place);
    bounds_.resize(place);
    bounds_.push_back(kNumber);
    return low + recorded_.emplace_back(std::min<std::uint64_t>(above_low, std::max(high, low) - low));
  }

  // Every choice made so far; and for each, how many options it had, or kNumber.
  const Tape& recorded() const { return recorded_; }
  const std::vector<std::uint32_t>& bounds() const { return bounds_; }
  static constexpr std::uint32_t kNumber = 0;

 private:
  enum class Source { Random, Tape, Bytes };

  Source source_;
  Random random_{0};
  std::span<const std::uint64_t> tape_;
  std::span<const std::uint8_t> bytes_;
  Tape recorded_;
  std::vector<std::uint32_t> bounds_;
};

// Which of the numbered cases this process takes: every `count`th, from `index` (0-based) on.
struct Shard {
  std::int64_t index = 0;
  std::int64_t count = 1;

  bool contains(std::int64_t case_number) const { return case_number % count == index; }
};

}  // namespace npuref::cases
