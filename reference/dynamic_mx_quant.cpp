#include <cmath>

#include "npuref/core/parallel.h"
#include "npuref/reference/formula.h"
#include "npuref/reference/mx_scale_rule.h"

namespace npuref::reference::dynamic_mx_quant {
namespace {

enum Position { kY, kScale };

// The formula. Each row of `x` is a block; y is left for the sink to round, and the scales are returned.
Values quantise(const ExactMatrix& x, const MxScaleRule& rule, ValueMatrix& y) {
  Values scales(x.rows());
  y.resize(x.rows(), x.cols());
  for (Eigen::Index b = 0; b < x.rows(); ++b) {
    const auto amax = static_cast<float>(x.row(b).hasNaN() ? NAN : x.row(b).abs().maxCoeff());
    const std::uint8_t code = rule.code(amax);
    const double error = rule.is_uncertain(amax) ? kUnspecified : 0;
    scales(b) = {decode_e8m0(code), error};
    y.row(b) = x.row(b).unaryExpr([&, factor = rule.factor(code)](double element) {
      return Bounded(rule.scaled(element, factor), error);
    });
    if (code == kE8M0NaN) y.row(b) = unspecified(0);
  }
  return scales;
}

}  // namespace

// x is read as [outer, length, inner]. One step takes a pair of blocks from each of up to `strip` inner
// columns, because block b's scale goes to mxscale[outer, b / 2, inner, b % 2].
void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  const std::size_t axis = (call.integer("axis") + x.shape().size()) % x.shape().size();
  const std::int64_t length = x.shape()[axis];
  const std::int64_t block = std::clamp<std::int64_t>(length, 1, call.integer("blocksize"));
  const std::int64_t pairs = ceil_div(ceil_div(length, block), 2);
  const Output y{kY, static_cast<DType>(call.integer("dst_type")), rounding_of(call.text("round_mode")),
                 true};
  Shape scale_shape = x.shape();
  scale_shape[axis] = pairs;
  scale_shape.push_back(2);
  sink.declare(kY, y.dtype, x.shape(), y.rounding);
  sink.declare(kScale, DType::Float8E8M0, scale_shape);
  if (x.size() == 0) return;

  const std::int64_t inner = element_count(std::span(x.shape()).subspan(axis + 1));
  const std::int64_t strip = std::clamp<std::int64_t>(kTaskElements / block + 8, 1, inner);
  const std::int64_t strips = ceil_div(inner, strip);
  const MxScaleRule rule(call, axis, inner);
  const std::int64_t steps = x.size() / length / inner * pairs * strips;
  parallel_for(steps, kTaskElements / (block * strip), [&](std::int64_t begin, std::int64_t end) {
    Stream elements(sink, y);
    Stream scales(sink, {.position = kScale, .bit_exact = true});
    ValueMatrix quotients;
    for (std::int64_t step = begin; step < end; ++step) {
      const std::int64_t pair = step / strips;
      const std::int64_t column = step % strips * strip;
      Array<Bounded, 2> both =
          Array<Bounded, 2>::Constant(std::min(strip, inner - column), 2, decode_e8m0(0));
      for (std::int64_t b = 0, first = pair % pairs * 2 * block; b < 2 && first < length;
           ++b, first += block) {
        const std::int64_t offset = (pair / pairs * length + first) * inner + column;
        const std::int64_t count = std::min(block, length - first);
        both.col(b) = quantise(read(x, offset, both.rows(), count, inner), rule, quotients);
        elements.put(offset, quotients, inner);
      }
      scales.put((pair * inner + column) * 2, both.transpose(), 2);
    }
    elements.flush();
    scales.flush();
  });
}

}  // namespace npuref::reference::dynamic_mx_quant
