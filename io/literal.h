#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuref::io {

inline constexpr int kMaxLiteralDepth = 32;

// A Python literal, as in an .npy header or a cell of a TTK case file.
struct Literal {
  enum class Kind { None, Bool, Integer, Real, String, Sequence, Dict };

  Kind kind = Kind::None;
  std::string text;            // a string's contents; a number in a form for parse_number(); a bool as 0 or 1
  std::vector<Literal> items;  // a tuple's or list's; or a dict's keys and values in turn

  bool is_none() const { return kind == Kind::None; }
  bool is_sequence() const { return kind == Kind::Sequence; }
  bool is_number() const { return kind == Kind::Bool || kind == Kind::Integer || kind == Kind::Real; }

  // Each throws Error if the literal is of another kind. A bool is an integer, and an integer a real.
  std::int64_t integer() const;
  double real() const;
  const std::string& string() const;
  const std::vector<Literal>& sequence() const;

  // A dict's value, or null.
  const Literal* find(std::string_view key) const;
};

// Also knows inf, nan and float("..."), and takes "1, 2" for a tuple. Nothing is evaluated. Throws Error.
Literal parse_literal(std::string_view text);

// As Python would print it, with every sequence a tuple.
std::string to_python(const Literal& literal);

}  // namespace npuref::io
