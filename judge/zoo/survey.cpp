#include "npuref/judge/zoo/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "npuref/cases/suite.h"
#include "npuref/core/float_format.h"
#include "npuref/io/arguments.h"
#include "npuref/io/text.h"
#include "npuref/judge/judge.h"

namespace npuref::zoo {
namespace {

using cases::Random;

struct Distribution {
  std::string_view name;
  double (*draw)(Random&);
};

double normal(Random& random) {
  return std::sqrt(-2 * std::log(1 - random.unit())) * std::cos(2 * M_PI * random.unit());
}

constexpr Distribution kUniform = {"uniform in [-2, 2]", [](Random& r) { return 4 * r.unit() - 2; }};
constexpr Distribution kDistributions[] = {
    {"ones", [](Random&) { return 1.0; }},
    {"0.1", [](Random&) { return 0.1; }},
    {"-3.3", [](Random&) { return -3.3; }},
    {"0.1 or 0.7", [](Random& r) { return r.below(2) == 0 ? 0.1 : 0.7; }},
    {"tenths", [](Random& r) { return r.below(10) / 10.0; }},
    kUniform,
    {"uniform in [0, 1]", [](Random& r) { return r.unit(); }},
    {"uniform in [1, 1.01]", [](Random& r) { return 1 + r.unit() / 100; }},
    {"uniform in [-0.001, 0.001]", [](Random& r) { return (2 * r.unit() - 1) / 1000; }},
    {"normal", normal},
    {"normal * 0.02", [](Random& r) { return normal(r) * 0.02; }},
    {"normal * 5 + 80", [](Random& r) { return normal(r) * 5 + 80; }},
    {"normal with outliers", [](Random& r) { return normal(r) * (r.below(1000) == 0 ? 1000 : 1); }},
};

// The first input is drawn from `first`, and the other floats from `others`.
Call refilled(Call call, const Distribution& first, const Distribution& others, Random random) {
  for (std::size_t position = 0; position < call.signature().inputs.size(); ++position) {
    for (Tensor& tensor : call.list(position)) {
      if (float_format(tensor.dtype()) == nullptr) continue;
      tensor = cases::generate(tensor,
                               [&](std::int64_t) { return (position == 0 ? first : others).draw(random); });
    }
  }
  return call;
}

std::string shards(int count, std::string_view dtype, int rows, int size) {
  std::string words = "update_type=1";
  for (int i = 0; i < count; ++i)
    words += fmt::format(" lse.{0}=float32[{2}] go.{0}={1}[{2},{3}]", i, dtype, rows, size);
  return words;
}

std::string streams(std::string_view dtype, int n, int size, std::string_view more) {
  return fmt::format(
      "x={0}[3,{1},{2}] phi=float32[{3},{4}] alpha=float32[3] bias=float32[{3}] out_flag=1 {5}", dtype, n,
      size, n * (n + 2), n * size, more);
}

// Few rows, as rows are independent. The other two operators are exact, whatever the data.
std::vector<std::string> production_types(std::string_view op) {
  if (op == "AttentionUpdate") {
    return {shards(2, "float32", 64, 128), shards(8, "bfloat16", 32, 512), shards(16, "float16", 32, 128),
            shards(128, "float32", 8, 128)};
  }
  if (op == "MhcPre") {
    return {streams("bfloat16", 4, 2560, ""), streams("bfloat16", 4, 7168, "gamma=float32[4,7168]"),
            streams("float16", 4, 4096, ""),
            streams("float16", 4, 5120, "gamma=float32[4,5120] op_impl_mode=1")};
  }
  if (op == "MhcPost")
    return {"x=bfloat16[3,4,7168] h_res=float32[3,4,4] h_out=bfloat16[3,7168] h_post=float32[3,4]"};
  if (op == "MhcSinkhorn") return {"h_res=float32[32,4,4] out_flag=1", "h_res=float32[64,8,8] num_iters=100"};
  if (op == "RmsNormDynamicMxQuant") {
    return {"x=bfloat16[8,7168] gamma=bfloat16[7168] dst_type=e4m3 output_rstd=true",
            "x=float16[8,4096] gamma=float32[4096] beta=float32[4096] dst_type=e4m3 scale_alg=1"};
  }
  if (op == "MhcPreBackward") {
    return {
        "x=bfloat16[8,4,2560] phi=float32[24,10240] alpha=float32[3] grad_h_in=bfloat16[8,2560] "
        "grad_h_post=float32[8,4] grad_h_res=float32[8,4,4] inv_rms=float32[8] h_mix=float32[8,24] "
        "h_pre=float32[8,4] h_post=float32[8,4] gamma=float32[4,2560]"};
  }
  if (op == "NsaCompressGrad") {
    return {
        "outputGrad=bfloat16[63,1,192] input=bfloat16[1024,1,192] weight=bfloat16[32,1] "
        "actSeqLenOptional=int64[1]:1024 compressBlockSize=32 compressStride=16"};
  }
  if (op != "NsaCompress") return {};
  return {
      "input=bfloat16[256,4,192] weight=bfloat16[32,4] actSeqLenOptional=int64[1]:256 compressBlockSize=32 "
      "compressStride=16",
      "input=float16[320,4,128] weight=float16[128,4] actSeqLenOptional=int64[1]:320 compressBlockSize=128 "
      "compressStride=16"};
}

bool same_outputs(const NamedTensors& a, const NamedTensors& b) {
  return std::ranges::equal(a, b, identical, &NamedTensor::tensor, &NamedTensor::tensor);
}

}  // namespace

std::vector<Call> suite_calls(const Operator& op, Soc soc, std::uint64_t seed) {
  cases::Suite suite(op, soc, seed);
  std::vector<Call> calls;
  while (std::ssize(calls) < kSuiteCases) calls.push_back(cases::expand(suite.next().recipe));
  std::ranges::stable_sort(calls, {}, input_elements);
  return calls;
}

Specimens faulty_ports(const Operator& op, Soc soc) {
  Specimens ports = specimens_of(op.name());
  std::erase_if(ports, [&](const Specimen& port) {
    return port.kind == Kind::Correct || (port.only_on != Soc::Any && port.only_on != soc);
  });
  return ports;
}

Specimens correct_ports(const Operator& op) {
  Specimens ports = specimens_of(op.name());
  std::erase_if(ports, [](const Specimen& port) { return port.kind != Kind::Correct; });
  return ports;
}

std::vector<std::size_t> failed_calls(const Specimen& port, const std::vector<Call>& calls,
                                      std::size_t most) {
  std::vector<std::size_t> failed;
  for (std::size_t i = 0; i < calls.size() && failed.size() < most; ++i) {
    if (!verify::judge(calls[i], port.run(calls[i])).passed()) failed.push_back(i);
  }
  return failed;
}

std::vector<std::string> false_alarms(std::span<const Specimen> ports, const Call& call) {
  std::vector<std::string> alarms;
  std::vector<NamedTensors> accepted;
  for (const Specimen& port : ports) {
    const NamedTensors got = port.run(call);
    if (std::ranges::any_of(accepted, [&](const NamedTensors& other) { return same_outputs(got, other); }))
      continue;
    const verify::Judgement judgement = verify::judge(call, got);
    if (judgement.passed()) {
      accepted.push_back(got);
    } else {
      alarms.push_back(port.name + ": " + judgement.summary());
    }
  }
  return alarms;
}

Call with_uniform_data(Call call, std::uint64_t seed) {
  return refilled(std::move(call), kUniform, kUniform, Random(seed));
}

std::vector<NamedCall> plain_calls(const Operator& op, std::uint64_t seed) {
  std::vector<NamedCall> calls;
  for (const std::string& words : production_types(op.name())) {
    const std::vector<std::string_view> pieces = io::split(io::trim(words), ' ');
    Call types(op);
    io::apply_arguments(types, std::vector<std::string>(pieces.begin(), pieces.end()));
    for (const Distribution& first : kDistributions) {
      Random random(seed, first.name, calls.size());
      for (const Distribution& others : {first, kDistributions[random.below(std::size(kDistributions))]}) {
        calls.push_back({fmt::format("{:.60}, {} and {}", words, first.name, others.name),
                         refilled(types, first, others, random)});
      }
    }
  }
  return calls;
}

}  // namespace npuref::zoo
