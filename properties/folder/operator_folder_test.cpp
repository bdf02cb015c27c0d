// A CANN folder as an operator: kernels for the example are judged by its golden.
#include "npuref/properties/folder/operator_folder.h"

#include "npuref/core/convert.h"
#include "npuref/golden/test_support.h"
#include "npuref/properties/port.h"
#include "npuref/report/render.h"

namespace npuref::shape_check {
namespace {

namespace fs = std::filesystem;
using verify::Verdict;

enum class Fault { None, TailDividedByWindow, ScaleIgnored };

// A float32 kernel.
NamedTensors window_mean(const Call& call, Fault fault) {
  const Tensor& x = call.input("x");
  Shape shape = x.shape();
  const std::int64_t axis = (call.integer("axis") + std::ssize(shape)) % std::ssize(shape);
  const std::int64_t window = call.integer("window");
  const std::int64_t length = shape[axis];
  const std::int64_t inner = element_count(std::span(shape).subspan(axis + 1));
  shape[axis] = call.flag("keep_tail") ? ceil_div(length, window) : length / window;
  const std::vector<double> values = to_doubles(x);
  const bool scaled = call.has_input("scale") && fault != Fault::ScaleIgnored;
  const std::vector<double> scale = scaled ? to_doubles(call.input("scale")) : std::vector(length, 1.0);
  std::vector<double> means(element_count(shape));
  for (std::int64_t i = 0; i < std::ssize(means); ++i) {
    const std::int64_t start = i / inner % shape[axis] * window;
    const std::int64_t end = std::min(start + window, length);
    float sum = 0;
    for (std::int64_t k = start; k < end; ++k) {
      sum +=
          static_cast<float>(values[(i / inner / shape[axis] * length + k) * inner + i % inner] * scale[k]);
    }
    means[i] = sum / static_cast<float>(fault == Fault::TailDividedByWindow ? window : end - start);
  }
  return {{"y", from_doubles(x.dtype(), shape, means)}};
}

class OperatorFolder : public golden::ExampleFolder {
 protected:
  static verify::Result check(const Operator& op, Fault fault) {
    const properties::Port port = [&](const Call& call) { return window_mean(call, fault); };
    return properties::check_port(op, port, {.cases = 40});
  }
};

TEST_F(OperatorFolder, ACorrectKernelPassesAndFaultyOnesFail) {
  const auto op = load_operator_folder(root_).op;
  const verify::Result result = check(*op, Fault::None);
  EXPECT_EQ(result.verdict(), Verdict::Pass) << report::to_text(result);
  EXPECT_EQ(check(*op, Fault::TailDividedByWindow).verdict(), Verdict::Fail);
  EXPECT_EQ(check(*op, Fault::ScaleIgnored).verdict(), Verdict::Fail);
}

TEST_F(OperatorFolder, ADefinitionAndAGoldenAreEnough) {
  fs::remove_all(root_ / "tests/st");
  fs::remove(root_ / "op_host/window_mean_infershape.cpp");
  const auto op = load_operator_folder(root_).op;
  const verify::Result result = check(*op, Fault::None);
  EXPECT_EQ(result.verdict(), Verdict::Pass) << report::to_text(result);
  EXPECT_EQ(check(*op, Fault::ScaleIgnored).verdict(), Verdict::Fail);
}

TEST_F(OperatorFolder, AGoldenThatFlattensAndWidensStillJudgesTheRealOutput) {
  std::string text = cann::read_source(root_ / "tests/assets/golden.py");
  text.replace(text.rfind(".astype(x.dtype)"), std::string::npos, ".reshape(-1)\n");
  io::write_file(root_ / "tests/assets/golden.py", text);
  const verify::Result result = check(*load_operator_folder(root_).op, Fault::None);
  EXPECT_EQ(result.verdict(), Verdict::Pass) << report::to_text(result);
}

TEST_F(OperatorFolder, TheInputFunctionMakesEveryCase) {
  io::write_file(
      root_ / "tests/assets/input.py",
      "__input__ = {'kernel': {'window_mean': 'f'}}\ndef f(x, scale, **k): return [abs(x), scale]\n");
  const properties::Port port = [](const Call& call) {
    EXPECT_THAT(to_doubles(call.input("x")), testing::Each(testing::Ge(0)));
    return window_mean(call, Fault::None);
  };
  EXPECT_EQ(properties::check_port(*load_operator_folder(root_).op, port, {.cases = 10}).verdict(),
            Verdict::Pass);
}

TEST_F(OperatorFolder, WhatTheFolderLacksIsNamed) {
  EXPECT_REFUSED(load_operator_folder(root_ / "absent"), "no such folder");
  EXPECT_REFUSED(load_operator_folder(root_ / "tests"), "no op_host/*_def.cpp");
  io::write_file(root_ / "tests/assets/golden.py",
                 "def golden(*inputs, **attributes): raise KeyError('oops')\n");
  EXPECT_REFUSED(load_operator_folder(root_), "golden.py:1: KeyError: 'oops'");
  fs::remove(root_ / "tests/assets/golden.py");
  EXPECT_REFUSED(load_operator_folder(root_), "no golden for WindowMean");
}

}  // namespace
}  // namespace npuref::shape_check
