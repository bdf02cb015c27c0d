#pragma once

#include "npuref_prelude.h"

namespace ge {

template <typename To>
struct IntegerChecker {
  template <typename From>
  static bool Compat(From value) {
    To converted;
    return !__builtin_add_overflow(value, 0, &converted);
  }
};

template <typename A, typename B, typename Result>
bool MulOverflow(A a, B b, Result& result) {
  return __builtin_mul_overflow(a, b, &result);
}

template <typename A, typename B, typename Result>
bool AddOverflow(A a, B b, Result& result) {
  return __builtin_add_overflow(a, b, &result);
}

}  // namespace ge
