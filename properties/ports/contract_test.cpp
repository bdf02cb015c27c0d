#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "npuref/core/convert.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/properties/port.h"
#include "npuref/report/render.h"
#include "npuref/runtime/run.h"

// Ports that compute right and break the calling contract, each in a way that some real kernel has.
namespace npuref::properties {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using verify::Result;
using verify::Verdict;

using Body = std::function<NamedTensors(Invocation&)>;

Call densified(const Invocation& invocation) {
  Call call = invocation.call;
  for (std::size_t position = 0; position < invocation.inputs.size(); ++position) {
    std::ranges::transform(invocation.inputs[position], call.list(position).begin(), &View::dense);
  }
  return call;
}

NamedTensors sound(Invocation& invocation) {
  if (invocation.out.empty()) return run(densified(invocation));
  std::vector<Tensor> outputs;
  outputs.reserve(invocation.out.size());
  for (const View& view : invocation.out)
    outputs.push_back(view.storage.has_data() ? view.dense() : Tensor());
  run_into(densified(invocation), outputs);
  return {};
}

std::vector<std::string> properties_of(const Result& result) {
  std::vector<std::string> names;
  names.reserve(result.findings.size());
  for (const verify::Finding& finding : result.findings) names.push_back(finding.property);
  return names;
}

class CallingContract : public testing::Test {
 protected:
  Result check(std::string_view op, const Body& port) const {
    return check_port(op, Callee{port, true, true}, options_);
  }

  // The saved failure alone must fail a port that has not been called yet, and pass a sound one.
  void expect_replays(std::string_view op, const Body& fresh_port, const std::string& property) {
    options_.only_case = *std::filesystem::directory_iterator(options_.failures);
    EXPECT_THAT(properties_of(check(op, fresh_port)), ElementsAre(property));
    EXPECT_EQ(check(op, sound).verdict(), Verdict::Pass);
  }

  void expect_caught(std::string_view op, const std::function<Body()>& make, const std::string& property,
                     const std::string& words) {
    const Result result = check(op, make());
    ASSERT_EQ(result.verdict(), Verdict::Fail);
    EXPECT_THAT(properties_of(result), ElementsAre(property)) << report::to_text(result);
    EXPECT_THAT(result.findings[0].message, HasSubstr(words));
    expect_replays(op, make(), property);
  }

  void expect_caught(std::string_view op, const Body& port, const std::string& property,
                     const std::string& words) {
    expect_caught(op, [&] { return port; }, property, words);
  }

  void expect_warned(std::string_view op, const Body& port, const std::string& property) {
    const Result result = check(op, port);
    EXPECT_EQ(result.verdict(), Verdict::Pass);
    EXPECT_THAT(properties_of(result), ElementsAre(property));
    options_.strict = true;
    EXPECT_EQ(check(op, port).verdict(), Verdict::Fail);
  }

  io::TemporaryDirectory directory_;
  PortOptions options_{.cases = 40, .failures = directory_ / "failures", .only = {"size=..20000"}};
};

TEST_F(CallingContract, OurOwnOperatorsKeepIt) {
  for (const char* op :
       {"NsaCompress", "AttentionWorkerCombine", "DynamicMxQuant", "AttentionUpdate", "MhcPre"}) {
    const Result result = check(op, sound);
    EXPECT_EQ(result.verdict(), Verdict::Pass) << report::to_text(result);
    EXPECT_THAT(properties_of(result), IsEmpty()) << op;
  }
}

TEST_F(CallingContract, AStridedInputReadAsDense) {
  const auto port = [](Invocation invocation) {
    View& weight = invocation.inputs[1][0];
    weight.strides = {weight.shape[1], 1};
    if (!invocation.inputs[0][0].is_dense()) throw Error("input must be contiguous");
    return sound(invocation);
  };
  const Result result = check("NsaCompress", port);
  EXPECT_THAT(properties_of(result), ElementsAre("strides"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("only weight"));
  expect_replays("NsaCompress", port, "strides");
}

TEST_F(CallingContract, AnOffsetIgnored) {
  const auto port = [](Invocation invocation) {
    invocation.inputs[0][0].offset = 0;
    return sound(invocation);
  };
  EXPECT_THAT(properties_of(check("DynamicMxQuant", port)), ElementsAre("strides"));
}

TEST_F(CallingContract, RefusingStridesIsAWarning) {
  expect_warned(
      "DynamicMxQuant",
      [](Invocation& invocation) {
        if (!invocation.inputs[0][0].is_dense()) throw Error("x must be contiguous");
        return sound(invocation);
      },
      "strides_refused");
}

TEST_F(CallingContract, AnInputChanged) {
  expect_caught(
      "AttentionUpdate",
      [](Invocation& invocation) {
        NamedTensors outputs = sound(invocation);
        for (float& lse : invocation.inputs[0][0].dense().as_mutable<float>()) lse = -lse;
        return outputs;
      },
      "input_changed", "lse.0");
}

TEST_F(CallingContract, AnInputThatTheOperatorUpdatesMayChange) {
  const Result result = check_port(
      "AttentionWorkerCombine",
      [](const Call& call) {
        NamedTensors outputs = run(call);
        Tensor context = call.input("schedule_context");
        std::ranges::copy(find_tensor(outputs, "schedule_context_out")->bytes(),
                          context.mutable_bytes().begin());
        return outputs;
      },
      options_);
  EXPECT_EQ(result.verdict(), Verdict::Pass);
}

TEST_F(CallingContract, AWritePastAnOutput) {
  expect_caught(
      "NsaCompress",
      [](Invocation& invocation) {
        for (View& out : invocation.out)
          out.storage.as_mutable<std::uint16_t>()[out.offset + element_count(out.shape)] = 0;
        return sound(invocation);
      },
      "out_of_bounds", "2 bytes past the end of its output");
}

TEST_F(CallingContract, AnOutputThatMustStartAsZeros) {
  expect_caught(
      "NsaCompress",
      [](Invocation& invocation) {
        if (invocation.out.empty()) return sound(invocation);
        Tensor out = invocation.out[0].dense();
        std::vector<double> sums = to_doubles(out);
        std::ranges::transform(sums, to_doubles(run(invocation.call)[0].tensor), sums.begin(), std::plus());
        write_values(out, 0, sums);
        return NamedTensors{};
      },
      "out", "start as NaN");
}

TEST_F(CallingContract, WrongInPlaceIsAWarning) {
  expect_warned(
      "AttentionUpdate",
      [](Invocation& invocation) {
        if (!invocation.out.empty())
          std::ranges::fill(invocation.out[0].dense().mutable_bytes(), std::byte{0});
        return sound(invocation);
      },
      "aliasing");
}

TEST_F(CallingContract, AResultKeptForEachShape) {
  expect_caught(
      "DynamicMxQuant",
      []() -> Body {
        return [kept = std::map<std::vector<std::string>, NamedTensors>()](Invocation& invocation) mutable {
          if (!invocation.out.empty()) return sound(invocation);
          return kept.try_emplace(to_arguments(invocation.call), sound(invocation)).first->second;
        };
      },
      "state", "the result of an earlier call");
}

TEST_F(CallingContract, WeightsKeptForEachShape) {
  expect_caught(
      "NsaCompress",
      []() -> Body {
        return [kept = std::map<std::vector<std::string>, Tensor>()](Invocation& invocation) mutable {
          if (!invocation.out.empty()) return sound(invocation);
          Call call = densified(invocation);
          return run(call.set_input(
              "weight", kept.try_emplace(to_arguments(call), call.input("weight").clone()).first->second));
        };
      },
      "state", "the weight of an earlier call");
}

TEST_F(CallingContract, AWorkspaceThatWearsOut) {
  expect_caught(
      "DynamicMxQuant",
      []() -> Body {
        return [calls = 0](Invocation& invocation) mutable {
          NamedTensors outputs = sound(invocation);
          if (++calls > 50 && !outputs.empty())
            std::ranges::fill(outputs[1].tensor.mutable_bytes(), std::byte{7});
          return outputs;
        };
      },
      "state", "keeps state");
}

// A port whose lse_m is one ulp off, which is within its bound, whenever `condition` holds.
Body nudged(const std::function<bool(const Call&)>& condition) {
  return [condition](Invocation& invocation) {
    NamedTensors outputs = sound(invocation);
    if (outputs.size() < 2 || !condition(invocation.call)) return outputs;
    for (float& value : outputs[1].tensor.as_mutable<float>()) {
      if (std::abs(value) < 8) value = std::nextafter(value, INFINITY);
    }
    return outputs;
  };
}

TEST_F(CallingContract, BitsThatChangeWithTheBatchAreAWarning) {
  expect_warned("AttentionUpdate", nudged([](const Call& call) { return call.input("lse").size() > 1; }),
                "batch_invariance");
}

TEST_F(CallingContract, BitsThatChangeFromCallToCallAreAWarning) {
  options_.only.emplace_back("update_type=1");
  std::map<std::vector<std::string>, int> calls;
  const Result result =
      check("AttentionUpdate", nudged([&](const Call& call) { return calls[to_arguments(call)]++ > 0; }));
  EXPECT_EQ(result.verdict(), Verdict::Pass);
  EXPECT_THAT(properties_of(result), ElementsAre("repeatable"));
}

}  // namespace
}  // namespace npuref::properties
