#include "npuref/cases/choices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

#include "npuref/core/error.h"

namespace npuref::cases {

Random::Random(std::uint64_t seed, std::string_view name, std::uint64_t index) : state_(seed) {
  for (const char c : name) state_ = next() ^ static_cast<unsigned char>(c);
  state_ = next() ^ index;
  state_ = next();
}

std::string to_string(const Tape& tape) { return tape.empty() ? "0" : fmt::to_string(fmt::join(tape, ",")); }

Tape parse_tape(std::string_view text) {
  Tape tape;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data();; ++next) {
    const auto [stop, error] = std::from_chars(next, end, tape.emplace_back());
    if (error != std::errc() || (stop != end && *stop != ',')) {
      throw Error(
          fmt::format("--replay is '{}'; it must be whole numbers and commas, as a finding prints it", text));
    }
    if (stop == end) return tape;
    next = stop;
  }
}

std::uint32_t Choices::below(std::uint32_t bound) {
  std::uint64_t raw = 0;
  if (source_ == Source::Random) raw = random_.below(bound);
  if (recorded_.size() < tape_.size()) raw = tape_[recorded_.size()];
  for (std::uint32_t left = bound - 1; left != 0 && !bytes_.empty(); left >>= 8) {
    raw = raw << 8 | bytes_.front();
    bytes_ = bytes_.subspan(1);
  }
  bounds_.push_back(bound);
  return recorded_.emplace_back(raw % bound);
}

}  // namespace npuref::cases
