#include <cmath>

#include "npuref/core/parallel.h"
#include "npuref/reference/arrays.h"
#include "npuref/reference/error_bounds.h"
#include "npuref/reference/reference.h"

namespace npuref::reference {
namespace {

enum Output { kHin, kPost, kRes, kInvRms, kMix, kPre };

double to_hf32(double value) { return kHFloat32.round(kFloat32.round(value), Rounding::NearestAway); }

// What all tokens share.
struct Parameters {
  std::int64_t streams;  // n
  std::int64_t width;    // D
  std::vector<double> alpha;
  std::vector<double> bias;
  double norm_eps;
  double hc_eps;
  double post_eps;
  bool hf32;
  Eigen::ArrayXXd phi;   // n*D by K
  Eigen::ArrayXd gamma;  // empty if absent
  std::vector<double> phi_repeats;
  Eigen::ArrayXd phi_magnitude;

  Parameters(const Call& call, bool with_bounds)
      : streams(call.input("x").shape().end()[-2]),
        width(call.input("x").shape().back()),
        alpha(to_doubles(call.input("alpha"))),
        bias(to_doubles(call.input("bias"))),
        norm_eps(call.real("norm_eps")),
        hc_eps(call.real("hc_eps")),
        post_eps(alpha.size() == 2 && call.soc() != Soc::Ascend910B ? hc_eps : 0),
        hf32(call.integer("op_impl_mode") == 1 && call.soc() != Soc::Ascend910B),
        phi(load(call.input("phi"), 0, streams * width, std::ssize(bias))) {
    if (hf32) phi = phi.unaryExpr(&to_hf32);
    if (call.has_input("gamma")) gamma = load(call.input("gamma"), 0, phi.rows(), 1);
    if (!with_bounds) return;
    for (const auto& row : phi.colwise()) phi_repeats.push_back(repeats(span_of(row)));
    phi_magnitude = finite_abs(phi).colwise().sum();
  }
};

// The error of a dot product whose factors have met up to three roundings.
double dot_error(const Eigen::ArrayXd& terms, double repeats) {
  return long_sum_error(span_of(terms), repeats) + 3 * kRoundoff * finite_abs(terms).sum();
}

std::vector<Bounded> bounded_mix(const Parameters& p, const Eigen::Ref<const Eigen::ArrayXd>& mix,
                                 const Eigen::Ref<const Eigen::ArrayXd>& scaled) {
  std::vector<Bounded> result(mix.size());
  for (Eigen::Index k = 0; k < mix.size(); ++k) result[k].value = mix(k);
  if (p.phi_repeats.empty()) return result;
  const double token_repeats = repeats(span_of(scaled));
  const double largest = finite_abs(scaled).maxCoeff();
  Eigen::ArrayXd terms;
  for (Eigen::Index k = 0; k < mix.size(); ++k) {
    terms = scaled * p.phi.col(k);
    // Products repeat only as often as both of their factors do.
    result[k].error = dot_error(terms, std::min(token_repeats, p.phi_repeats[k]));
    if (largest > 0)
      result[k].error += largest > kFloat32.max() ? kUnspecified : kUnderflow * p.phi_magnitude(k);
  }
  return result;
}

// inv_rms = 1 / sqrt(mean(v^2) + norm_eps)
Bounded inverse_rms(const Parameters& p, const Eigen::Ref<const Eigen::ArrayXd>& token, bool with_bounds) {
  Bounded squares{token.square().sum()};
  if (with_bounds) squares.error = dot_error(token.square(), repeats(span_of(token)));
  if (squares.value > kFloat32.max() && std::isfinite(squares.value)) squares.error = kUnspecified;
  const double reciprocal = 1.0 / token.size();
  return inverse_sqrt(squares * Bounded{reciprocal, reciprocal * kRoundoff} + Bounded{p.norm_eps});
}

// h_pre, h_post and h_res, end to end, from z = h_mix * inv_rms * alpha + bias.
std::vector<Bounded> coefficients(const Parameters& p, std::vector<Bounded> mix, Bounded inv_rms) {
  for (std::size_t k = 0; k < mix.size(); ++k) {
    const std::size_t section = std::min<std::size_t>(k / p.streams, 2);
    const Bounded z = mix[k] * inv_rms * Bounded{p.alpha[section]} + Bounded{p.bias[k]};
    mix[k] = section == 0   ? sigmoid(z) + Bounded{p.hc_eps}
             : section == 1 ? Bounded{2} * sigmoid(z) + Bounded{p.post_eps}
                            : z;
  }
  return mix;
}

// hin = sum over i of h_pre[i] * x[i]
void put_hin(Sink& sink, std::int64_t token, const Eigen::Map<const Eigen::ArrayXXd>& x,
             std::span<const Bounded> pre) {
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(x.rows());
  Eigen::ArrayXd magnitude = Eigen::ArrayXd::Zero(sink.wants_bounds() ? x.rows() : 0);
  Eigen::ArrayXd bound = magnitude;
  for (Eigen::Index i = 0; i < x.cols(); ++i) {
    sum += pre[i].value * x.col(i);
    if (!sink.wants_bounds()) continue;
    magnitude += finite_abs(pre[i].value * x.col(i));
    if (pre[i].error == kUnspecified) {
      bound += kUnspecified;
    } else {
      bound += pre[i].error * finite_abs(x.col(i));
    }
  }
  if (sink.wants_bounds()) {
    bound += kRoundoff * magnitude +
             sum.binaryExpr(magnitude, [&](double s, double m) { return sum_error(s, m, x.cols()); });
  }
  sink.put(kHin, token * sum.size(), span_of(sum), span_of(bound));
}

void put(Sink& sink, Output output, std::int64_t token, std::span<const Bounded> row) {
  Eigen::ArrayX2d columns(row.size(), 2);
  for (std::size_t i = 0; i < row.size(); ++i) columns.row(i) << row[i].value, row[i].error;
  sink.put(output, token * columns.rows(), span_of(columns.col(0)), span_of(columns.col(1)));
}

void declare_outputs(const Call& call, const Parameters& p, Sink& sink) {
  const Tensor& x = call.input("x");
  const auto per_token = [&](const Shape& tail) {
    Shape shape(x.shape().begin(), x.shape().end() - 2);
    for (const std::int64_t dim : tail) shape.push_back(dim);
    return shape;
  };
  const std::int64_t n = p.streams;
  const std::int64_t residuals = p.phi.cols() - 2 * n;
  sink.declare(kHin, x.dtype(), per_token({p.width}));
  sink.declare(kPost, DType::Float32, per_token({n}));
  sink.declare(kRes, DType::Float32,
               residuals == 0       ? Shape{0}
               : residuals == n * n ? per_token({n, n})
                                    : per_token({residuals}));
  if (call.integer("out_flag") == 0) return;
  sink.declare(kInvRms, DType::Float32, per_token({}));
  sink.declare(kMix, DType::Float32, per_token({p.phi.cols()}));
  sink.declare(kPre, DType::Float32, per_token({n}));
}

}  // namespace

void mhc_pre(const Call& call, Sink& sink) {
  const Parameters p(call, sink.wants_bounds());
  declare_outputs(call, p, sink);
  const Tensor& x = call.input("x");
  const std::int64_t columns = p.phi.rows();
  const std::size_t n = p.streams;
  const bool extras = call.integer("out_flag") == 1;

  const std::int64_t grain = std::max<std::int64_t>(kTaskElements / columns, 16);
  parallel_for(x.size() / columns, grain, [&](std::int64_t begin, std::int64_t end) {
    const Eigen::ArrayXXd v = load(x, begin * columns, columns, end - begin);
    Eigen::ArrayXXd changed;
    if (p.gamma.size() != 0) changed = v.colwise() * p.gamma;
    if (p.hf32) changed = (changed.size() != 0 ? changed : v).unaryExpr(&to_hf32);
    const Eigen::ArrayXXd& scaled = changed.size() != 0 ? changed : v;
    const Eigen::ArrayXXd h_mix = p.phi.matrix().transpose() * scaled.matrix();

    for (std::int64_t token = begin; token < end; ++token) {
      const Eigen::Index t = token - begin;
      const Bounded inv_rms = inverse_rms(p, v.col(t), sink.wants_bounds());
      const std::vector<Bounded> mix = bounded_mix(p, h_mix.col(t), scaled.col(t));
      const std::vector<Bounded> all = coefficients(p, mix, inv_rms);
      const std::span<const Bounded> h = all;
      put_hin(sink, token, {v.col(t).data(), p.width, p.streams}, h.first(n));
      put(sink, kPost, token, h.subspan(n, n));
      put(sink, kRes, token, h.subspan(2 * n));
      if (!extras) continue;
      put(sink, kInvRms, token, {&inv_rms, 1});
      put(sink, kMix, token, mix);
      put(sink, kPre, token, h.first(n));
    }
  });
}

}  // namespace npuref::reference
