// The npuref program as users run it.
#include "npuref/cli/test_support.h"
#include "npuref/io/output_file.h"

namespace npuref {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST_F(CommandLine, DescribesOperators) {
  EXPECT_THAT(npuref(0, "ops"), HasSubstr("AttentionWorkerCombine"));
  EXPECT_THAT(npuref(0, "ops nsa_compress"), HasSubstr("compressStride is positive"));
  EXPECT_THAT(npuref(2, "ops Softmax"), HasSubstr("no operator 'Softmax'"));
  EXPECT_THAT(npuref(2, ""), HasSubstr("compare"));
}

TEST_F(CommandLine, RefusesAVectorTargetThatTheCpuLacks) {
  const std::string run =
      std::string(NPUREF_PROGRAM) + " run DynamicMxQuant x=bf16[2]:1,2 -o out.safetensors";
  EXPECT_THAT(npuref(2, "NPUREF_VECTOR_TARGET=MMX " + run, "env"), HasSubstr("is 'MMX'; this CPU has "));
  npuref(0, "NPUREF_VECTOR_TARGET= " + run, "env");
}

TEST_F(CommandLine, InfersToJson) {
  EXPECT_THAT(npuref(0, "infer dynamic_mx_quant x=bf16[8,-1,70] dstType=e4m3 blocksize=33 --json out.json"),
              HasSubstr("mxscale=float8_e8m0[8,-1,2,2]"));
  EXPECT_EQ(json("out.json")["outputs"]["y"]["dtype"], "float8_e4m3fn");
  EXPECT_EQ(json("out.json")["device_limits"].size(), 1U);
}

TEST_F(CommandLine, FindsSavesAndReplaysAPortsFault) {
  fs::create_symlink(EXAMPLE_PORT, "port");
  EXPECT_THAT(npuref(1, "check NsaCompress --port ./port --persistent --json out.json"), HasSubstr("a tail"));
  const std::string replay = json("out.json")["results"][0]["findings"][0]["replay"];
  EXPECT_THAT(npuref(1, replay.substr(replay.find(' ') + 1)), HasSubstr("the saved case npuref-failures/"));
  EXPECT_THAT(npuref(2, "check MhcPre --port ./port --cases 2"), HasSubstr("UNTESTED"));
  EXPECT_THAT(npuref(2, "check MhcPre --port ./absent"), HasSubstr("cannot start"));
  EXPECT_THAT(npuref(2, "check MhcPre --persistent"), HasSubstr("requires --port"));
}

TEST_F(CommandLine, BadInputExits2AndLeavesTheOutputAlone) {
  npuref(0, "gen MhcPre --cases 1 -o .");
  const std::string whole = contents("mhc_pre_00000.safetensors");
  io::write_file("cut.safetensors", whole.substr(0, whole.size() - 1));
  io::write_file("out", "kept");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"mhc_pre_00000.safetensors bias=f32[1]:0", "bias has shape [1]"},
           {"DynamicMxQuant x=int32[1]:0", "x is int32"},
           {"DynamicMxQuant x=bf16[1]:0 axis=1", "axis is 1"},
           {"DynamicMxQuant x=bf16[1]:0 axes=0", "axes"},
           {"DynamicMxQuant x=bf16[1]:0 --threads 0", "--threads"},
           {"cut.safetensors", "cut.safetensors"},
           {"absent.safetensors", "absent.safetensors"},
           {"DynamicMxQuant x=bf16[2]@out", "is also an input"},
           {"DynamicMxQuant x=bf16[1]:0", "is not an output file"}}) {
    EXPECT_THAT(npuref(2, "run " + arguments + " -o out"), HasSubstr(cause));
    EXPECT_EQ(contents("out"), "kept");
  }
}

TEST_F(CommandLine, GeneratesRunsAndCompares) {
  npuref(0, "gen AttentionUpdate DynamicMxQuant --cases 2 --seed 9 -o cases");
  npuref(0, "gen DynamicMxQuant --cases 2 --seed 9 --shard 1/2 --threads 1 -o again");
  EXPECT_EQ(contents("cases/dynamic_mx_quant_00001.safetensors"),
            contents("again/dynamic_mx_quant_00001.safetensors"));
  EXPECT_FALSE(fs::exists("again/dynamic_mx_quant_00000.safetensors"));
  npuref(0, "compare cases");

  fs::create_directory("got");
  for (const fs::directory_entry& entry : fs::directory_iterator("cases")) {
    npuref(0, "run " + entry.path().string() + " -o got/" + entry.path().filename().string());
  }
  npuref(0, "compare cases got --json out.json");
  EXPECT_EQ(json("out.json")["results"].size(), 4U);

  io::write_file("got/attention_update_00000.safetensors", "junk");
  npuref(2, "compare cases got");
  fs::remove("got/dynamic_mx_quant_00001.safetensors");
  EXPECT_THAT(npuref(1, "compare cases got"), HasSubstr("y is missing"));
}

TEST_F(CommandLine, ServesAUsersOperatorThatHasOnlyCasesAndAReference) {
  const auto bare = [](int status, const std::string& arguments) {
    return npuref(status, arguments, BARE_PROGRAM);
  };
  EXPECT_THAT(bare(0, "ops Merge"), HasSubstr("Chips: any"));
  EXPECT_THAT(bare(2, "ops MhcPre"), HasSubstr("the operators are Merge"));
  bare(0, "gen --cases 3 -o cases --ttk");
  bare(0, "gen --csv cases/npuref_cases.csv -o rows");
  bare(0, "check --cases 5");
  const std::string call = "Merge lse.0=f32[1]:0 go.0=f32[1,2]:3,4 update_type=0";
  EXPECT_THAT(bare(0, "infer " + call), HasSubstr("output=float32[1,2]"));
  bare(0, "run cases/merge_00001.safetensors -o got");
  bare(0, "compare cases/merge_00001.safetensors got");
  EXPECT_THAT(bare(1, "compare cases/merge_00002.safetensors got"), HasSubstr(BARE_PROGRAM " compare"));
  EXPECT_THAT(npuref(2, "compare cases/merge_00001.safetensors got"), HasSubstr("no operator 'Merge'"));

  setenv("MERGE_REFUSES", "1", 1);
  EXPECT_THAT(bare(2, "gen --cases 2 -o none"), HasSubstr("2 more left out"));
  EXPECT_THAT(bare(2, "compare cases/merge_00001.safetensors got"), HasSubstr("UNTESTED"));
  unsetenv("MERGE_REFUSES");
}

TEST_F(CommandLine, ChecksItself) {
  EXPECT_THAT(npuref(0, "check --cases 20 --seed 7 --shard 2/2 --edges --json out.json"),
              HasSubstr("odd block count"));
  EXPECT_EQ(json("out.json")["seed"], 7);
  EXPECT_EQ(json("out.json")["results"][4]["cases"], 10);
  npuref(0, "check MhcPre --replay 0,2,5");
  npuref(2, "check MhcPre --cases 1 --shard 1/2");
  EXPECT_THAT(npuref(2, "check --shard 3/2"), HasSubstr("I/N"));
  EXPECT_THAT(npuref(2, "check --seed -1"), HasSubstr("--seed"));
  EXPECT_THAT(npuref(2, "check NsaCompress --soc ascend950"), HasSubstr("no kernel"));
  EXPECT_THAT(npuref(2, "check --json absent/out.json"), HasSubstr("absent/out.json"));
}

}  // namespace
}  // namespace npuref
