#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <span>

#include "npuref/core/call.h"

namespace npuref {

struct ShapeRules;  // infer/inference.h

namespace cases {
struct Recipes;  // cases/recipe.h
struct Laws;     // cases/laws/law.h
struct Causes;   // cases/causes/variants.h
}  // namespace cases

namespace reference {
class Sink;  // reference/reference.h
using Function = std::function<void(const Call&, Sink&)>;
}  // namespace reference

// The fast path. It takes a valid call and one tensor per output of the signature, of the inferred type and
// overlapping no input; an output that is not produced has no data.
using Kernel = std::function<void(const Call&, std::span<Tensor>)>;

// A part of an operator whose type another folder defines. It is absent by default, and copies share it.
template <class T>
class Part {
 public:
  Part() = default;
  template <std::same_as<T> Value>
  Part(Value value) : value_(std::make_shared<const Value>(std::move(value))) {}

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

 private:
  std::shared_ptr<const T> value_;
};

// All that npuref knows of an operator, built in or a user's. Its calls point to it, so it must outlive them
// and stay in place.
struct Operator {
  Signature signature;
  Part<cases::Recipes> cases;
  reference::Function reference;

  // The rest is optional.
  Part<ShapeRules> rules;  // without them, only the reference knows the outputs' types
  Kernel kernel;           // needs `rules`, which size its outputs; without one, run() uses the reference
  Part<cases::Laws> laws;
  Part<cases::Causes> causes;

  const std::string& name() const { return signature.name; }
};

}  // namespace npuref
