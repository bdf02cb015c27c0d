#pragma once

#include <limits>

#include "npuref/cases/recipe.h"

// What the operators' recipes share.
namespace npuref::cases {

inline constexpr std::int64_t kInt64Max = std::numeric_limits<std::int64_t>::max();
inline constexpr std::int64_t kInt64Min = std::numeric_limits<std::int64_t>::min();
// Added to a value, it changes nothing for code that keeps only 32 bits.
inline constexpr std::int64_t kWrap32 = 1LL << 32;

// In [low, high], favouring the smallest, the largest, and powers of two with their neighbours. A tape may go
// on to `limit`.
std::int64_t draw_extent(Choices& choices, std::int64_t low, std::int64_t high, std::int64_t limit = 0);

// Shares out the elements that a case may have among its dims, in the order they are drawn.
class Dims {
 public:
  Dims(Choices& choices, const Envelope& envelope);

  // A multiple of `step`, at least `low`, that fits what is left. A tiny case stops at `tiny_high`, and on a
  // chip every case stops at `chip_high`. Off chips, `step` is ignored.
  std::int64_t draw(std::int64_t low, std::int64_t tiny_high, std::int64_t chip_high = kInt64Max,
                    std::int64_t step = 1);
  // Now and then 0, which chips refuse; else as draw(1, ...).
  std::int64_t draw_or_zero(std::int64_t tiny_high, std::int64_t chip_high = kInt64Max,
                            std::int64_t step = 1);
  // A dim with a distribution of its own.
  std::int64_t draw_by(const std::function<std::int64_t()>& sample, std::int64_t low = 1);
  // Counts a dim that was chosen otherwise.
  std::int64_t spend(std::int64_t extent);

  // Mostly 0. Now and then, in a medium case, rows to add so as to pass the 12-bit or 16-bit counters of a
  // chip's copy instructions; the other dims then stay small. Draw it first.
  std::int64_t draw_surplus_rows(std::int64_t most = 1 << 16);

  std::int64_t left() const { return left_; }
  // The same for a tape, which steering may take far beyond the envelope's size.
  std::int64_t room() const { return std::max(left_, room_); }
  bool on_chip() const { return envelope_.soc != Soc::Any; }

 private:
  Choices& choices_;
  Envelope envelope_;
  std::int64_t left_;
  std::int64_t room_;
};

inline std::int64_t dim_of(const Recipe& recipe, std::string_view input, std::int64_t axis) {
  const Shape& shape = recipe.call.input(input).shape();
  return shape[axis < 0 ? axis + std::ssize(shape) : axis];
}

void set_type(Call& call, std::string_view input, DType dtype, Shape shape);
void set_shape(Call& call, std::string_view input, Shape shape);

// Ways to break a rule. None makes a dim negative or a size overflow, which other rules cover.
std::int64_t not_positive(Choices& choices);
std::int64_t outside(Choices& choices, std::int64_t low, std::int64_t high);
Shape with_other_rank(Choices& choices, Shape shape, std::size_t lowest_valid, std::size_t highest_valid);
Shape with_other_dim(Choices& choices, Shape shape, std::size_t axis);
// Another rank, or another size on one axis from `first_fixed_axis` on.
Shape other_shape(Choices& choices, const Shape& shape, std::size_t first_fixed_axis = 0);

}  // namespace npuref::cases
