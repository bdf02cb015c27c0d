#include "npuref/golden/python_golden.h"

#include <cstdlib>

#include "npuref/core/convert.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/test_support.h"

namespace npuref::golden {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

class Golden : public testing::Test {
 protected:
  void SetUp() override { setenv("NPUREF_PYTHON", NPUREF_TEST_PYTHON, 1); }

  void put(const std::string& file, const std::string& text) const {
    io::make_directories((folder_ / file).parent_path());
    io::write_file(folder_ / file, text);
  }

  std::unique_ptr<PythonGolden> load() const {
    return PythonGolden::load("MyOp3D", find_sources(folder_ / "op_host/my_op_infershape.cpp"));
  }

  std::unique_ptr<PythonGolden> load(const std::string& text) const {
    put("tests/assets/golden.py", text);
    return load();
  }

  static Request of_length(std::int64_t length) {
    return {.inputs = {{{{.dtype = "float32", .shape = {length}, .high = 1}}}}};
  }

  io::TemporaryDirectory folder_;
};

TEST_F(Golden, IsFoundByItsRegistrationAndNoOtherFileIsRun) {
  put("op_host/my_op_infershape.cpp", "");
  put("tests/ut/golden.py", "raise SystemExit\ndef golden(x): pass");
  put("tests/assets/other.py", "__golden__ = {'aclnn': {'my_op3_d': 'f'}}\nraise SystemExit");
  EXPECT_EQ(load(), nullptr);
  put("tests/assets/old.py",
      "__golden__ = {'kernel': {'my_op3_d': 'f'}}\ndef f(x, **k): return x[:1], [None, x]");
  const Reply reply = load()->call(of_length(3));
  ASSERT_EQ(reply.outputs.size(), 3U) << reply.failure;
  EXPECT_THAT(reply.outputs[0]->shape, ElementsAre(1));
  EXPECT_FALSE(reply.outputs[1]);
  put("tests/assets/spec.py", "__spec__ = {'myop3d': 'S'}\nclass S:\n  def golden(x, **k): return x[:2]");
  EXPECT_THAT(load()->location(), EndsWith("spec.py:3"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "tests/assets/__pycache__"));
}

TEST_F(Golden, GetsItsArgumentsAsTtkPassesThem) {
  put("tests/assets/input.py",
      "__input__ = {'kernel': {'my_op3_d': 'f'}}\ndef f(x, *a, **k): return [x * 2, *a]");
  const auto golden = load(R"(
__golden__ = {"kernel": {"my_op3_d": "f"}}
def f(x, absent, members, *, eps, flag, pads, **context):
    print("chatter that is no reply")
    assert (absent, len(members), eps, flag, pads) == (None, 1, 1e-6, True, [[1, 2], [3]])
    assert context["input_dtypes"] == ("float16", None, ("int32",)) and "output_ori_shapes" not in context
    return x + members[0].astype(x.dtype)
)");
  const Reply reply = golden->call(
      {.inputs =
           {{{{.dtype = "float16", .shape = {2}, .data = from_doubles(DType::Float16, {2}, {1.5, -3})}}},
            {},
            {{{.dtype = "int32", .shape = {2}, .values = {10, 20}}}, true}},
       .attributes = {{"eps", 1e-6}, {"flag", true}, {"pads", std::vector<std::int64_t>{1, 2, 3}, {2, 1}}},
       .make_inputs = true,
       .with_data = true});
  ASSERT_EQ(reply.failure, "");
  EXPECT_THAT(to_doubles(reply.inputs[0].arrays[0].data), ElementsAre(3, -6));
  EXPECT_THAT(to_doubles(reply.outputs[0]->data), ElementsAre(13, 14));
}

TEST_F(Golden, APlainFunctionNeedsNoParameterForADefault) {
  const auto golden = load("def golden(x): return x");
  Request request = of_length(2);
  request.inputs.emplace_back();
  request.attributes = {{.name = "axis", .value = 0, .is_default = true}};
  EXPECT_EQ(golden->call(request).failure, "");
  request.attributes[0].is_default = false;
  EXPECT_THAT(golden->call(request).failure, HasSubstr("'axis'"));

  // An input that it has no parameter for must not take an attribute's place.
  request.inputs[1] = request.inputs[0];
  EXPECT_THAT(load("def golden(x, axis): return x")->call(request).failure, HasSubstr("multiple values"));
}

TEST_F(Golden, OneBadCallCostsOnlyThatCall) {
  const auto golden = load(R"(import os
def golden(x):
    if len(x) == 1: raise ValueError("too short")
    if len(x) == 2: os.abort()
    if len(x) == 3: import a_module_nobody_has
    while len(x) == 4:
        try: pass
        except Exception: pass
    return x
)");
  const Reply raised = golden->call(of_length(1));
  EXPECT_EQ(raised.failure, "ValueError: too short");
  EXPECT_THAT(raised.lines, ElementsAre(EndsWith("golden.py:3")));
  EXPECT_THAT(golden->call(of_length(2)).failure, HasSubstr("signal 6"));
  EXPECT_EQ(golden->call(of_length(3)).missing_module, "a_module_nobody_has");
  Request endless = of_length(4);
  endless.seconds = 0.05;
  EXPECT_TRUE(golden->call(endless).out_of_time);
  EXPECT_EQ(golden->call(of_length(5)).failure, "");
}

TEST_F(Golden, WhatKeepsItFromLoadingIsNamed) {
  EXPECT_REFUSED(load("import a_module_nobody_has\ndef golden(x): pass"),
                 "no module a_module_nobody_has; install");
  EXPECT_REFUSED(load("def golden(x)"), "SyntaxError");
  EXPECT_REFUSED(load("1 / 0\ndef golden(x): pass"), "golden.py:1: ZeroDivisionError");
  setenv("NPUREF_PYTHON", "a-python-nobody-has", 1);
  EXPECT_REFUSED(load(), "set NPUREF_PYTHON");
  setenv("NPUREF_PYTHON", "false", 1);
  EXPECT_REFUSED(load(), "NPUREF_PYTHON must name");
}

}  // namespace
}  // namespace npuref::golden
