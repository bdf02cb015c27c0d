// The fixtures hold x = torch.arange(6.).reshape(2, 3) in several forms, as PyTorch 2.16 and NumPy saved
// them.
#include "npuref/io/tensor_file.h"

#include "npuref/core/convert.h"
#include "npuref/io/pickle.h"
#include "npuref/io/test_support.h"
#include "npuref/runtime/operators.h"

namespace npuref::io {
namespace {

namespace fs = std::filesystem;

std::string describe(const Tensor& tensor) {
  std::string text = type_string(tensor);
  for (const double value : to_doubles(tensor)) text += " " + std::to_string(static_cast<int>(2 * value));
  return text;
}

// The type, then twice each value.
std::string read(const std::string& file, std::string_view name) {
  return describe(read_output_file(fs::path(FIXTURES) / file, name, {}));
}

TEST(TorchFile, GivesTensorsByTheirPlace) {
  EXPECT_EQ(read("dict.pt", "X"), "bfloat16[2,3] 0 2 4 6 8 10");
  EXPECT_EQ(read("dict.pt", "turned"), "float32[2,2] 2 8 4 10");
  EXPECT_EQ(read("dict.pt", "y"), "float8_e4m3fn[2,3] 0 2 4 6 8 10");
  EXPECT_EQ(read("dict.pt", "go.1"), "float32[3] 6 8 10");
  EXPECT_EQ(read("dict.pt", "fp4"), "float4_e2m1[1,4] 1 2 3 4");
  EXPECT_EQ(read("dict.pt", "weight"), "float32[3] 6 8 10");
  EXPECT_EQ(read("tuple.pt", "lse.1"), "int64[] 14");
  EXPECT_EQ(read("arrays.npz", "y"), "int8[2] 2 4");
  EXPECT_REFUSED(read("dict.pt", "complex"), "ComplexFloatStorage");
  EXPECT_REFUSED(read("dict.pt", "phi"),
                 R"(dict.pt: none of its 8 tensors is named phi; it has "x", "turned")");
}

TEST(TorchFile, ATupleIsOutputsInOrder) {
  const NamedTensors outputs =
      read_output_bundle(fs::path(FIXTURES) / "tuple.pt", get_operator("DynamicMxQuant").signature);
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_EQ(outputs[0].name + " " + type_string(outputs[0].tensor), "y float16[2,3]");
  EXPECT_EQ(outputs[1].name, "mxscale");
}

// Python would make a directory as it loaded this.
TEST(TorchFile, RunsNoCode) {
  EXPECT_REFUSED(read("code.pt", "x"), "posix.mkdir");
  EXPECT_FALSE(fs::exists("ran"));
}

TEST(TorchFile, DamageIsRefusedOrHarmless) {
  const std::string whole(map_file(fs::path(FIXTURES) / "tuple.pt").text());
  EXPECT_REFUSED(parse_typed_file("a.pt", Bytes::of(whole.substr(0, 900)), "x.0"), "cut short");
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string damaged = whole;
    damaged[i] ^= 0x11;
    try {
      EXPECT_EQ(describe(parse_typed_file("a.pt", Bytes::of(damaged), "x.0").value()),
                "float16[2,3] 0 2 4 6 8 10")
          << i;
    } catch (const Error&) {
      continue;
    }
  }
}

TEST(Pickle, RefusesWhatIsMalformed) {
  for (const char* text : {".", "t.", "(N\x86.", "h\1.", "Na."}) EXPECT_REFUSED(Pickle{text}, "damaged");
  EXPECT_REFUSED(Pickle("X\xFF\xFF\xFF\xFF"), "cut short");
  EXPECT_REFUSED(Pickle("cos"), "cut short");
  EXPECT_REFUSED(Pickle("I1\n."), "opcode 0x49");
}

TEST(Safetensors, ATensorOfAnotherDtypeIsInNobodysWay) {
  const std::string header = R"({"c":{"dtype":"C64","shape":[1],"data_offsets":[0,8]},)"
                             R"("x":{"dtype":"I8","shape":[1],"data_offsets":[8,9]}})";
  const std::string file = static_cast<char>(header.size()) + std::string(7, '\0') + header + "12345678\3";
  EXPECT_EQ(describe(parse_typed_file("no_extension", Bytes::of(file), "x").value()), "int8[1] 6");
  EXPECT_REFUSED(parse_typed_file("all.safetensors", Bytes::of(file), "c"), "C64");
}

}  // namespace
}  // namespace npuref::io
