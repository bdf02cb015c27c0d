#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "npuref/core/error.h"
#include "npuref/core/float_format.h"
#include "npuref/core/operator.h"

// The operators as their formulas read. Each takes a valid call, finds its own output sizes from the work it
// does, and streams true values to a sink, so that a large output can be judged without being stored.
namespace npuref::reference {

// The reference has no answer for this call, as when a user's golden raises. The case goes unjudged.
class NoVerdict : public Error {
 public:
  using Error::Error;
};

// Flat indices, by the output's position in the signature.
using Elements = std::map<std::size_t, std::set<std::int64_t>>;

class Sink {
 public:
  virtual ~Sink() = default;

  // Announces an output, by its position in the signature, before any of its values.
  virtual void declare(std::size_t output, DType dtype, Shape shape,
                       Rounding rounding = Rounding::NearestEven) = 0;

  // Gives consecutive elements, as they are before their one rounding to the output's dtype. A correct
  // float32 device is within `bounds` of them at that point; an infinite bound leaves the element
  // unspecified, and no bounds at all ask for the very bits. Called from several threads at once, once for
  // each element.
  virtual void put(std::size_t output, std::int64_t offset, std::span<const double> values,
                   std::span<const double> bounds = {}) = 0;

  // What the device that is being judged gave for an element of a declared output. Where rounding leaves it a
  // choice that other elements depend on, such as a block's scale, a reference follows that choice.
  virtual std::optional<double> given(std::size_t /*output*/, std::int64_t /*index*/) const {
    return std::nullopt;
  }

  // If false, bounds are not worked out.
  virtual bool wants_bounds() const = 0;

  // Says that the bounds are estimated and not derived, which reports then repeat.
  virtual void bounds_are_estimated() {}

  // Null if all elements are needed. A reference may leave out the others.
  const Elements* wanted() const { return wanted_; }

  // Ends a reference that has given every wanted element.
  struct Satisfied : std::exception {};

 private:
  friend void sample(const Call& call, const Elements& wanted, Sink& sink);

  const Elements* wanted_ = nullptr;
};

// Runs the call's reference for at least the `wanted` elements.
void sample(const Call& call, const Elements& wanted, Sink& sink);

// Runs the call's reference and stores its rounded values: the produced outputs, in signature order.
NamedTensors realize(const Call& call);

}  // namespace npuref::reference
