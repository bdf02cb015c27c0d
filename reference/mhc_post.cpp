#include "npuref/reference/formula.h"

namespace npuref::reference::mhc_post {

// y[j] = sum over i of h_res[i, j] * x[i], plus h_post[j] * h_out. Without h_res, the sum is x[j].
void compute(const Call& call, Sink& sink) {
  const Tensor& x = call.input("x");
  if (x.size() == 0) return sink.declare(0, x.dtype(), x.shape());
  const std::int64_t n = x.shape().end()[-2];
  const std::int64_t width = x.shape().back();
  const bool mixes = call.has_input("h_res");

  for_each_row(sink, leading_dims(x, 2), n * n * width, [&](Row& token) {
    const ExactMatrix streams = token.exact(x).reshaped(width, n);
    ExactMatrix terms(width, (mixes ? n : 1) + 1);
    terms << streams.leftCols(terms.cols() - 1), token.exact(call.input("h_out"));
    const Values h_post = token.of(call.input("h_post"));
    const Values h_res = mixes ? token.of(call.input("h_res")) : Values::Ones(n);

    ValueMatrix y(width, n);
    for (Eigen::Index j = 0; j < n; ++j) {
      if (!mixes) terms.col(0) = streams.col(j);
      Values weights(terms.cols());
      weights << h_res.reshaped(n, Eigen::AutoSize).row(j).transpose(), h_post(j);
      y.col(j) = weighted_sum(terms, weights);
    }
    token.put({0, x.dtype()}, y);
  });
}

}  // namespace npuref::reference::mhc_post
