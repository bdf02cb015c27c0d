// What the npuref program does with users' files: it loses none, and says which it judged.
#include <fmt/format.h>

#include "npuref/cli/test_support.h"
#include "npuref/core/convert.h"
#include "npuref/io/case_file.h"
#include "npuref/io/output_file.h"
#include "npuref/runtime/operators.h"

namespace npuref {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// cases/ holds cases that version 0.1.0 wrote, and got/ its outputs for them.
class Files : public CommandLine {
 protected:
  void SetUp() override {
    CommandLine::SetUp();
    fs::copy(FIXTURES "/0.1.0", ".", fs::copy_options::recursive);
  }

  static std::map<fs::path, std::string> everything() {
    std::map<fs::path, std::string> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(".")) {
      files[entry.path()] = entry.is_directory() ? "" : contents(entry.path());
    }
    return files;
  }

  static void expect_refused(const std::string& arguments, const std::string& cause) {
    const auto before = everything();
    EXPECT_THAT(npuref(2, arguments), HasSubstr(cause));
    EXPECT_TRUE(everything() == before) << arguments;
  }

  static void save_raw(const fs::path& path, const Tensor& tensor, std::size_t padding = 0) {
    io::write_file(path, std::string(io::Bytes{tensor.bytes()}.text()) + std::string(padding, '\0'));
  }

  static Tensor output(const std::string& name, const std::string& tensor) {
    return *find_tensor(io::read_outputs("got/" + name + ".safetensors"), tensor);
  }
};

TEST_F(Files, FromVersion010AreJudgedTheSame) {
  npuref(0, "compare cases");
  npuref(0, "compare cases got --strict --json out.json");
  EXPECT_EQ(json("out.json")["results"].size(), 7U);
  for (const fs::directory_entry& entry : fs::directory_iterator("cases")) {
    npuref(0, fmt::format("run {} -o now.safetensors", entry.path().string()));
    npuref(0, fmt::format("compare {} now.safetensors --strict", entry.path().string()));
  }

  const std::string failure = fs::directory_iterator("npuref-failures")->path();
  const std::string found = "16 of 80 elements are wrong";
  EXPECT_THAT(npuref(1, "compare " + failure + " faulty.safetensors"), HasSubstr(found));
  fs::create_symlink(EXAMPLE_PORT, "port");
  EXPECT_THAT(npuref(1, "check NsaCompress --port ./port --cases 1 --shrink-time 0"),
              AllOf(HasSubstr(found), HasSubstr(failure)));
  npuref(0, "compare cases got --json report.json");  // its report may be replaced
}

TEST_F(Files, AreNeverReplacedByASlip) {
  fs::create_directory("ws@2");
  fs::copy("cases/mhc_pre.safetensors", "ws@2/case");
  fs::copy("got/mhc_pre.safetensors", "ws@2/got");
  for (const std::string option : {"--json", "--junit", "--html"}) {
    expect_refused("compare ws@2/case " + option + " ws@2/got", "left alone");
    expect_refused("compare ws@2/case ws@2/got " + option + " ws@2/case", "left alone");
    expect_refused("check MhcPre --cases 1 " + option + " ws@2/case", "left alone");
  }
  expect_refused("run ws@2/case -o ws@2/case", "is also an input");
  expect_refused("run ws@2/case -o cases/nsa_compress.safetensors", "not an output file");
  expect_refused("run DynamicMxQuant x=@got/nsa_compress.safetensors -o got/nsa_compress.safetensors",
                 "is also an input");
  expect_refused("infer ws@2/case --json ws@2/got", "left alone");
  expect_refused("compare ws@2/case ws@2/got --json a --html ./a", "two outputs");
  for (int twice = 0; twice < 2; ++twice) {
    npuref(0, "compare ws@2/case ws@2/got --json a --junit b --html c");
    npuref(0, "infer ws@2/case --json a");
    npuref(0, "run ws@2/case -o ws@2/got");
  }
}

TEST_F(Files, GenKeepsWhatADirectoryHolds) {
  npuref(0, "gen NsaCompress --cases 1 -o d --ttk");
  npuref(0, "gen AttentionUpdate --cases 1 -o d --ttk");
  npuref(0, "gen AttentionUpdate --cases 2 -o d --ttk");
  EXPECT_EQ(std::ranges::count(contents("d/npuref_cases.csv"), '\n'), 4);
  EXPECT_THAT(contents("d/npuref_cases.csv"), HasSubstr("nsa_compress_00000"));
  expect_refused("gen DynamicMxQuant NsaCompress --cases 1 --seed 2 -o d --ttk", "nothing was written");
  expect_refused("gen --csv d/npuref_cases.csv -o d --ttk", "nothing was written");
}

TEST_F(Files, CompareSaysWhatItDidNotJudge) {
  EXPECT_THAT(npuref(0, "compare cases"), HasSubstr("no GOT was given"));
  npuref(2, "compare cases --strict");
  EXPECT_THAT(npuref(2, "compare cases/mhc_pre.safetensors cases/nsa_compress.safetensors"),
              HasSubstr("it is a case file"));

  fs::copy("got/mhc_pre.safetensors", "got/stray.safetensors");
  EXPECT_THAT(npuref(0, "compare cases got"),
              HasSubstr("1 of 8 files in got with no case (stray.safetensors)"));
  npuref(2, "compare cases got --strict");
  fs::create_directory("cases/more");
  fs::rename("got/stray.safetensors", "cases/more/stray.safetensors");
  EXPECT_THAT(npuref(0, "compare cases got"), HasSubstr("1 file in folders below cases"));
  fs::remove_all("cases/more");
  EXPECT_THAT(npuref(2, "compare cases/nsa_compress.safetensors output=@cases/nsa_compress.safetensors"),
              HasSubstr("none of its 4 tensors"));

  io::write_file("got/mhc_pre.skip", "no MhcPre yet\n");
  EXPECT_THAT(npuref(2, "compare cases got"), HasSubstr("remove the stale one"));
  fs::remove("got/mhc_pre.safetensors");
  EXPECT_THAT(npuref(0, "compare cases got"),
              AllOf(HasSubstr("1 case skipped by the port"), HasSubstr("no MhcPre yet")));
  npuref(2, "compare cases got --strict");
  npuref(2, "compare cases/mhc_pre.safetensors got/mhc_pre.skip");
  for (const std::string name : {"e4m3", "odd_count", "odd_rows"})
    fs::rename("got/" + name + ".safetensors", "got/" + name + ".skip");
  npuref(2, "compare cases got");
}

TEST_F(Files, LooseDumpsAreJudgedInTheFormsThatPeopleSave) {
  const io::CaseFile file = io::read_case("cases/e4m3.safetensors", get_operator);
  const Tensor& x = file.call.input("x");
  save_raw("x.bin", x, 32);
  std::string call = fmt::format("compare DynamicMxQuant x={}@x.bin", type_string(x));
  for (const std::string& word : to_arguments(file.call)) call += word.starts_with("x=") ? "" : " " + word;

  const Tensor y = output("e4m3", "y");
  std::vector<double> values = to_doubles(y);
  io::write_outputs("y.safetensors", {{"y", from_doubles(DType::Float32, y.shape(), values)}});
  save_raw("scale.bin", output("e4m3", "mxscale"), 28);
  EXPECT_THAT(npuref(0, call + " y=@y.safetensors mxscale=@scale.bin"),
              AllOf(HasSubstr("x was saved padded"), HasSubstr("y was saved widened to float32"),
                    HasSubstr("mxscale was saved padded to 32 bytes")));
  npuref(2, call + " y=@y.safetensors mxscale=@scale.bin --strict");
  EXPECT_THAT(npuref(0, call + " y=@y.safetensors"), HasSubstr("1 output not given (mxscale)"));
  EXPECT_THAT(npuref(1, call + " y.safetensors"), HasSubstr("mxscale is missing"));
  EXPECT_THAT(npuref(2, call), HasSubstr("no outputs to judge"));
  EXPECT_THAT(npuref(2, call + " z=@x.bin"), HasSubstr("its outputs are y, mxscale"));

  io::write_outputs("x.safetensors", {{"x", x.reinterpreted(DType::Int32, x.shape())}});
  EXPECT_THAT(npuref(2, "compare DynamicMxQuant x=@x.safetensors y=@y.safetensors"),
              HasSubstr("NAME=bf16@FILE"));

  values[5] = values[5] == 1 ? 2 : 1;
  io::write_outputs("y.safetensors", {{"y", from_doubles(DType::Float32, y.shape(), values)}});
  EXPECT_THAT(npuref(1, call + " y=@y.safetensors --json out.json"), HasSubstr("1 of 64 elements is wrong"));
  const std::string replay = json("out.json")["results"][0]["findings"][0]["replay"];
  EXPECT_THAT(replay, AllOf(HasSubstr("compare DynamicMxQuant"), HasSubstr("y=@y.safetensors")));
}

TEST_F(Files, ACaseWithNoVerdictIsCountedAmongOthers) {
  Call call = io::read_case("cases/mhc_pre.safetensors", get_operator).call;
  const Tensor x = call.input("x");
  call.set_input("x", from_doubles(DType::BFloat16, x.shape(), std::vector(x.size(), 3e38)));
  io::write_case("cases/open.safetensors", call);
  npuref(0, "run cases/open.safetensors -o got/open.safetensors");
  EXPECT_THAT(npuref(2, "compare cases/open.safetensors got"), HasSubstr("UNTESTED"));
  EXPECT_THAT(npuref(0, "compare cases got"),
              HasSubstr("1 case for which the operator leaves most values open"));
}

TEST_F(Files, ManyFailuresAreGroupedByFault) {
  npuref(0, "gen NsaCompress --only input[-1]=80 --cases 12 -o many");
  fs::create_directory("dump");
  for (const fs::directory_entry& entry : fs::directory_iterator("many")) {
    const Tensor right = io::read_case(entry.path(), get_operator).expected.at(0).tensor;
    if (entry.path().stem() == "nsa_compress_00001") continue;
    save_raw("dump" / entry.path().stem().concat("_output_0.bin"),
             from_doubles(right.dtype(), right.shape(), std::vector(right.size(), 12345.0)));
  }
  const auto grouped =
      AllOf(HasSubstr("fault 2 of 2"), testing::ContainsRegex("fault . of 2, in [0-9]+ cases"),
            HasSubstr("TTK drew its own inputs"));
  EXPECT_THAT(npuref(1, "compare many dump --html out.html --json out.json"), grouped);
  EXPECT_THAT(contents("out.html"), grouped);
  EXPECT_THAT(json("out.json")["faults"].dump(), HasSubstr("TTK drew its own inputs"));
}

TEST_F(Files, NoOptionIsIgnoredInSilence) {
  EXPECT_THAT(npuref(2, "gen --csv  -o d"), HasSubstr("--csv is empty"));
  EXPECT_THAT(npuref(0, "check MhcPre --replay 0 --cases 5"), HasSubstr("have no effect"));
  EXPECT_THAT(npuref(0, "run cases/mhc_pre.safetensors --soc ascend910b -o out"),
              HasSubstr("device limit on ascend910b"));
}

TEST_F(Files, ALivePortsWrongTypeStaysAFault) {
  const Tensor right = output("nsa_compress", "output");
  io::write_outputs("wide", {{"output", from_doubles(DType::Float32, right.shape(), to_doubles(right))}});
  npuref(0, "compare cases/nsa_compress.safetensors wide");
  io::write_file("port", "#!/bin/sh\ncp wide \"$2\"\n");
  fs::permissions("port", fs::perms::owner_all);
  EXPECT_THAT(npuref(1, "check NsaCompress --port ./port --replay cases/nsa_compress.safetensors"),
              HasSubstr("output_type"));
}

TEST_F(Files, ATtkDumpWithoutInputsGetsItsLikelyCause) {
  const Tensor right = output("nsa_compress", "output");
  fs::create_directory("dump");
  const std::string command = "compare cases/nsa_compress.safetensors dump";
  save_raw("dump/nsa_compress_dyn_output_0.bin", right);
  npuref(0, command + " --strict");
  save_raw("dump/nsa_compress_dyn_output_0.bin",
           from_doubles(right.dtype(), right.shape(), std::vector(right.size(), 12345.0)));
  EXPECT_THAT(npuref(1, command), HasSubstr("likely cause: TTK drew its own inputs"));

  const io::CaseFile file = io::read_case("cases/nsa_compress.safetensors", get_operator);
  for (int i = 0; const NamedTensor& input : file.call.named_inputs())
    save_raw(fmt::format("dump/nsa_compress_dyn_input_{}.bin", i++), input.tensor);
  EXPECT_THAT(npuref(1, command), Not(HasSubstr("TTK drew")));

  fs::rename("dump/nsa_compress_dyn_output_0.bin", "dump/nsa_compress_fail_dyn_output_0.bin");
  EXPECT_THAT(npuref(1, "compare cases dump"),
              AllOf(HasSubstr("6 cases left out by TTK's --dump-on-fail"), Not(HasSubstr("with no case"))));
}

}  // namespace
}  // namespace npuref
