#include <cmath>

#include "npuref/core/parallel.h"
#include "npuref/reference/formula.h"

namespace npuref::reference::anti_mx_quant {
namespace {

constexpr std::int64_t kBlock = 32;

// The product is exact. The chip's cast to 16 bits saturates and turns NaN into 0, so both ways are right.
Bounded narrowed(double product, const FloatFormat& format) {
  if (&format == &kFloat32 || std::abs(product) <= format.max()) return {product, 0};
  return std::isnan(product) ? unspecified(product)
                             : Bounded(std::copysign(2 * format.max(), product), format.max());
}

}  // namespace

// x is read as [outer, length, inner], and y[o, p, i] = x[o, p, i] * mxscale[o, b / 2, i, b % 2] for the
// block b = p / 32.
void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  const Output y{0, static_cast<DType>(call.integer("dst_type"))};
  sink.declare(0, y.dtype, x.shape());
  if (x.size() == 0) return;
  const std::size_t axis = (call.integer("axis") + x.shape().size()) % x.shape().size();
  const std::int64_t length = x.shape()[axis];
  const std::int64_t inner = element_count(std::span(x.shape()).subspan(axis + 1));
  const std::int64_t pairs = call.input("mxscale").shape()[axis];
  const std::span<const std::uint8_t> codes = call.input("mxscale").as<std::uint8_t>();
  const FloatFormat& format = *float_format(y.dtype);

  parallel_for(x.size(), kTaskElements, [&](std::int64_t begin, std::int64_t end) {
    const Exact scales = Exact::NullaryExpr(end - begin, [&](Eigen::Index k) {
      const std::int64_t line = (begin + k) / inner;
      const std::int64_t block = line % length / kBlock;
      return decode_e8m0(
          codes[((line / length * pairs + block / 2) * inner + (begin + k) % inner) * 2 + block % 2]);
    });
    const Exact products = read(x, begin, end - begin) * scales;
    Stream stream(sink, y);
    stream.put(begin, products.unaryExpr([&](double product) { return narrowed(product, format); }),
               end - begin);
    stream.flush();
  });
}

}  // namespace npuref::reference::anti_mx_quant
