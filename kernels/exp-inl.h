// The exponential of a softmax. Compiled once for each target.
#if defined(NPUREF_KERNELS_EXP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NPUREF_KERNELS_EXP_INL_H
#undef NPUREF_KERNELS_EXP_INL_H
#else
#define NPUREF_KERNELS_EXP_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "npuref/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace npuref::kernels::HWY_NAMESPACE {

// For x <= 0. Highway's Exp turns NaN into 0, and is undefined far below float32's range.
HWY_INLINE F32 exp_of(F32 x) {
  const F32 lowest = hn::Set(kF32, -128);
  return hn::IfThenElse(hn::IsNaN(x), x, hn::Exp(kF32, hn::IfThenElse(hn::Gt(x, lowest), x, lowest)));
}

}  // namespace npuref::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
