// Google Benchmark for the machine's limits and the operators. Names are GROUP/OPERATOR/CASE.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>

#include "npuref/bench/catalogue.h"
#include "npuref/bench/limits.h"
#include "npuref/cases/recipe.h"
#include "npuref/core/parallel.h"
#include "npuref/kernels/targets.h"
#include "npuref/runtime/operators.h"
#include "npuref/runtime/run.h"

namespace npuref::bench {
namespace {

struct Work {
  std::function<void()> run;
  double bytes = 0;  // read plus written
  double flops = 0;
  std::string label;
};

struct Setting {
  Backend backend = Backend::Kernels;
  int threads = 0;
};

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

double seconds_of(const std::function<void()>& function) {
  const auto start = std::chrono::steady_clock::now();
  function();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

constexpr std::int64_t kStreamBytes = 300'000'000;

// Fewer bytes than kStreamBytes stay in whichever cache they fit, as a small call's do.
Work reading(std::int64_t bytes) {
  static const Tensor kFrom = Tensor::zeros(DType::UInt8, {kStreamBytes});
  return {.run = [=] { stream_read(kFrom.bytes().first(bytes)); }, .bytes = static_cast<double>(bytes)};
}

Work copying() {
  const Tensor from = Tensor::zeros(DType::UInt8, {kStreamBytes});
  return {.run = [from, to = from.clone()]() mutable { stream_copy(from.bytes(), to.mutable_bytes()); },
          .bytes = 2 * kStreamBytes};
}

Work multiplying() { return {.run = multiply_add, .flops = multiply_add()}; }

// On a shared machine the limits themselves move from second to second, so a call takes turns with its
// limit's loop. Medians are reported, which a busy neighbour disturbs less than means.
void measure(benchmark::State& state, const Work& work) {
  const bool has_limit = work.bytes >= 1e6 && !work.label.empty();
  const auto bytes = work.bytes >= 100e6 ? kStreamBytes : static_cast<std::int64_t>(work.bytes);
  const Work limit = !has_limit ? Work{} : work.flops > 0 ? multiplying() : reading(bytes);
  const double amount = work.flops > 0 ? work.flops / limit.flops : work.bytes / limit.bytes;
  std::vector<double> seconds;
  std::vector<double> shares;
  for ([[maybe_unused]] const auto iteration : state) {
    seconds.push_back(seconds_of(work.run));
    state.SetIterationTime(seconds.back());
    if (has_limit) shares.push_back(amount * seconds_of(limit.run) / seconds.back());
  }
  const double typical = median(seconds);
  state.counters["median_us"] = typical * 1e6;
  if (work.bytes > 0) state.counters["GB/s"] = work.bytes / typical / 1e9;
  if (work.flops > 0) state.counters["GFLOP/s"] = work.flops / typical / 1e9;
  if (has_limit) state.counters["share_of_limit"] = median(shares);
  state.SetLabel(work.label);
}

// Google Benchmark enters a benchmark several times, so the latest one's inputs are kept.
void add(const std::string& name, const std::function<Work()>& prepare, Setting setting = {}) {
  static std::string prepared_name;
  static Work prepared;
  benchmark::RegisterBenchmark(name.c_str(),
                               [=](benchmark::State& state) {
                                 set_num_threads(setting.threads);
                                 if (prepared_name != name) {
                                   prepared = {};
                                   prepared = prepare();
                                   prepared_name = name;
                                 }
                                 measure(state, prepared);
                               })
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

double total_bytes(const NamedTensors& tensors) {
  double bytes = 0;
  for (const NamedTensor& entry : tensors) bytes += static_cast<double>(entry.tensor.bytes().size());
  return bytes;
}

// Times what a user's call does: validation, fresh outputs and the computation.
void add(std::string_view group, const Workload& workload, std::string_view name, Setting setting = {}) {
  add(
      fmt::format("{}/{}/{}", group, operator_name(workload), name),
      [=] {
        const Call call = make_call(workload);
        return Work{.run = [=] { run(call, setting.backend); },
                    .bytes = total_bytes(call.named_inputs()) + total_bytes(run(call, setting.backend)),
                    .flops = product_flops(call),
                    .label = describe(workload)};
      },
      setting);
}

void add_limits() {
  add("limit/memory/read", [] { return reading(kStreamBytes); });
  add("limit/memory/copy", copying);
  add("limit/arithmetic/multiply_add", multiplying);
}

void add_operators(std::uint64_t seed) {
  constexpr int kRandomDraws = 8;
  for (const Workload& workload : prefill_workloads()) {
    add("prefill", workload, kernels::vector_targets().front());
    add("reference", workload, "prefill", {.backend = Backend::Reference});
  }
  for (const std::int64_t tokens : {1, 2, 4, 8, 16, 32}) {
    for (const Workload& workload : decode_workloads(tokens)) {
      add("decode", workload, fmt::format("{}", tokens));
      add("decode", workload, fmt::format("{}_one_thread", tokens), {.threads = 1});
      if (tokens == 8) add("reference", workload, "decode", {.backend = Backend::Reference});
    }
  }
  for (const Operator& op : operators()) {
    const cases::Plan& plan = op.cases->plan;
    if (!plan.ordinary.empty()) add("plan", Planned{op.name(), plan.ordinary.front()}, "ordinary");
    if (!plan.large.empty()) add("plan", Planned{op.name(), plan.large.front()}, "large");
  }
  for (const auto& [name, workload] : variant_workloads()) add("variant", workload, name);
  for (std::uint64_t draw = seed; draw < seed + kRandomDraws; ++draw) {
    for (const Workload& workload : random_workloads(draw))
      add("random", workload, fmt::format("seed_{}", draw));
  }
}

}  // namespace
}  // namespace npuref::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  const char* const seed = std::getenv("NPUREF_BENCH_SEED");
  npuref::bench::add_limits();
  npuref::bench::add_operators(seed == nullptr ? 0 : std::strtoull(seed, nullptr, 10));
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
