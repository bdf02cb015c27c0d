// What the properties cannot reach: calls large enough to be shared between threads, and odd hosts.
#include <sys/mman.h>
#include <unistd.h>

#include <cfenv>
#include <cmath>
#include <cstring>
#include <thread>

#include "npuref/bench/workloads.h"
#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/core/parallel.h"
#include "npuref/judge/judge.h"
#include "npuref/kernels/test_support.h"
#include "npuref/kernels/tiles.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace npuref::kernels {
namespace {

using enum DType;
using bench::Combine, bench::Compress, bench::Mhc, bench::Planned, bench::Quant, bench::Update;

class Kernel : public testing::TestWithParam<bench::Workload> {
 protected:
  void TearDown() override { set_num_threads(0); }

  Call call_ = bench::make_call(GetParam());
};

// A copy that ends where readable memory does.
Tensor before_unmapped_page(const Tensor& tensor) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = tensor.bytes().size();
  const std::size_t usable = (size / page + 1) * page;
  auto* const start = static_cast<std::byte*>(
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + usable, page, PROT_NONE);
  return Tensor::view(tensor.dtype(), tensor.shape(),
                      std::memcpy(start + usable - size, tensor.bytes().data(), size),
                      std::shared_ptr<void>(start, [=](void* memory) { munmap(memory, usable + page); }));
}

TEST_P(Kernel, IsRightAndReadsNothingPastItsInputs) {
  NamedTensors inputs = call_.named_inputs();
  for (NamedTensor& input : inputs) input.tensor = before_unmapped_page(input.tensor);
  call_.bind_inputs(inputs);
  on_every_target([&] {
    const verify::Judgement judgement = verify::judge(call_, run(call_));
    EXPECT_TRUE(judgement.passed()) << judgement.summary();
  });
}

TEST_P(Kernel, GivesTheSameBitsOnAnyNumberOfThreads) {
  set_num_threads(1);
  const NamedTensors expected = run(call_);
  for (const int threads : {2, 7, 19}) {
    set_num_threads(threads);
    expect_same_bytes(run(call_), expected);
  }
}

const bench::Workload kWorkloads[] = {
    Compress{.sequences = 3, .length = 200, .heads = 3, .width = 200},
    Compress{.sequences = 2, .length = 40, .heads = 2, .width = 9001, .dtype = Float16},
    Compress{.sequences = 70, .length = 130, .heads = 1, .width = 16},
    Compress{.sequences = 2, .length = 300, .heads = 67, .width = 7, .block = 50, .stride = 9},
    Compress{.sequences = 9, .length = 3001, .heads = 1, .width = 130},
    Compress{.sequences = 3, .length = 3000, .heads = 15, .width = 192, .block = 2, .stride = 100},
    Compress{.sequences = 2, .length = 70, .heads = 37, .width = 16},
    Combine{.tokens = 500, .experts = 0, .hidden = 4},
    Combine{.tokens = 2, .hidden = 40001},
    Combine{.tokens = 300, .experts = 1, .hidden = 28000 + 32},
    Combine{.tokens = 900, .experts = 2, .hidden = 77, .dtype = Float16},
    Combine{.tokens = 3, .experts = 20, .hidden = 15001, .dtype = Float8E4M3},
    Combine{.tokens = 300, .experts = 0, .hidden = 421, .dtype = Float8E5M2},
    Combine{.tokens = 2, .experts = 40, .hidden = 17001, .dtype = Float4E2M1},
    Quant{.shape = {301, 999}, .dst_type = Float4E2M1},
    Quant{.shape = {4099, 4099}},
    Quant{.shape = {3, 33, 5001}, .axis = 1, .dtype = Float32, .dst_type = Float4E1M2},
    Quant{.shape = {41, 2001, 3}, .axis = 1, .dtype = Float16},
    Update{.rows = 1001, .width = 72, .shards = 3},
    Update{.rows = 9001, .width = 5, .shards = 2, .dtype = Float16},
    Update{.rows = 9001, .width = 8, .shards = 3},
    Update{.rows = 1003, .width = 2, .shards = 2, .dtype = Float16},
    Update{.rows = 301, .width = 4, .shards = 17, .dtype = Float32},
    Update{.rows = 2, .width = 9001, .shards = 19, .dtype = Float32},
    Mhc{.tokens = 1, .width = 2570, .gamma = true},
    Mhc{.tokens = 11, .streams = 6, .width = 700, .dtype = Float16, .gamma = true, .hf32 = true},
    Mhc{.tokens = 531, .streams = 5, .width = 67},
    Mhc{.tokens = 150, .width = 528, .residual = false},
    Mhc{.tokens = 97, .width = 2570, .hf32 = true},
    Mhc{.tokens = 430, .width = 800},
    Planned{"MhcPost", "x=bfloat16 x.rank=3 h_res=given streams=6 tokens=70 x[-1]=601"},
    Planned{"MhcPost", "x=float16 x.rank=3 h_res=none streams=4 tokens=2 x[-1]=30001"},
    Planned{"MhcSinkhorn", "h_res.rank=3 streams=4 tokens=1001"},
    Planned{"MhcSinkhorn", "h_res.rank=3 streams=9 tokens=131 num_iters=30 out_flag=1"},
    Planned{"AntiMxQuant", "x=e2m1 x.rank=2 rows=301 length=1333"},
    Planned{"AntiMxQuant", "x=e4m3 x.rank=2 rows=47 length=6400"},
    Planned{"AntiMxQuant", "x=e5m2 x.rank=3 axis=1 dst_type=float32 x[0]=3 x[1]=97 x[2]=601"},
    Planned{"NsaCompressGrad",
            "input=bfloat16 sequences=3 input[0]=1500 input[1]=3 input[2]=70 compressBlockSize=20 "
            "compressStride=6"},
    Planned{"NsaCompressGrad",
            "input=float16 sequences=2 input[0]=700 input[1]=4 input[2]=128 compressBlockSize=32 "
            "compressStride=16"},
    Planned{"MhcPreBackward",
            "x=bfloat16 x.rank=3 form=square streams=4 tokens=101 x[-1]=333 gamma=given grad_x_post=given"},
    Planned{"MhcPreBackward",
            "x=float16 x.rank=3 form=no_residual streams=5 tokens=1001 x[-1]=65 gamma=none"},
    Planned{"RmsNormDynamicMxQuant",
            "x=bfloat16 x.rank=2 rows=301 length=999 gamma=float32 beta=given output_rstd=true"},
    Planned{"RmsNormDynamicMxQuant", "x=float16 x.rank=2 rows=50 length=4160 gamma=float16 dst_type=e4m3"},
};

INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(kWorkloads), [](const auto& test) {
  return std::string(bench::operator_name(test.param)) + std::to_string(test.index);
});

// Computes a call that stores past the cache, and again in halves that do not. Its output is a third of its
// traffic.
void expect_parts_agree(const bench::Workload& workload, std::initializer_list<const char*> per_row) {
  const Call whole = bench::make_call(workload);
  on_every_target([&] {
    const Tensor expected = run(whole)[0].tensor;
    ASSERT_TRUE(exceeds_cache(3 * std::ssize(expected.bytes())));
    const auto half_of = [](const Tensor& tensor, int half) {
      Shape shape = tensor.shape();
      shape[0] /= 2;
      return Tensor::view(tensor.dtype(), shape, tensor.bytes().data() + half * tensor.bytes().size() / 2);
    };
    for (const int half : {0, 1}) {
      NamedTensors inputs = whole.named_inputs();
      for (NamedTensor& input : inputs) {
        if (std::ranges::count(per_row, input.name) > 0) input.tensor = half_of(input.tensor, half);
      }
      EXPECT_TRUE(identical(run(Call(whole).bind_inputs(inputs))[0].tensor, half_of(expected, half)));
    }
  });
}

TEST(Kernels, StoreTheSameBitsPastTheCache) {
  expect_parts_agree(Update{.rows = 1'050'002, .width = 8, .shards = 2}, {"lse.0", "lse.1", "go.0", "go.1"});
  expect_parts_agree(Mhc{.tokens = 8002, .streams = 2, .width = 1056}, {"x"});
}

// A store past the cache faults unless it is aligned.
TEST(Kernels, StoreUnalignedRowsThroughTheCache) {
  for (const std::int64_t width : {8, 64, 72}) {
    const Call call = bench::make_call(Update{.rows = 8'400'000 / width, .width = width, .shards = 2});
    const Tensor expected = run(call)[0].tensor;
    Tensor memory = Tensor::allocate(BFloat16, {expected.size() + 1});
    std::vector<Tensor> outputs(2);
    outputs[0] = Tensor::view(BFloat16, expected.shape(), memory.as_mutable<std::uint16_t>().data() + 1);
    run_into(call, outputs);
    EXPECT_TRUE(identical(outputs[0], expected)) << "width " << width;
  }
}

TEST(MhcPre, ATokenGivesTheSameBitsInAnyBatch) {
  const Call batch = bench::make_call(Mhc{.tokens = 203, .width = 650, .gamma = true});
  const Tensor& x = batch.input("x");
  on_every_target([&] {
    const NamedTensors all = run(batch);
    for (const std::int64_t count : {1, 2, 7, 40}) {
      Call first = batch;
      first.set_input("x", Tensor::view(x.dtype(), {count, 4, 650}, x.bytes().data()));
      for (const auto& [name, part] : run(first)) {
        const Tensor expected =
            Tensor::view(part.dtype(), part.shape(), find_tensor(all, name)->bytes().data());
        EXPECT_TRUE(identical(part, expected)) << name << " of " << count << " tokens";
      }
    }
  });
}

// Whole chunks under one scale code, as the kernel takes a short cut for some codes.
TEST(AntiMxQuant, EveryElementCodeUnderEveryScaleCode) {
  for (const DType dtype : {Float8E4M3, Float8E5M2, Float4E2M1, Float4E1M2}) {
    Tensor x = Tensor::allocate(dtype, {256, 2048});
    Tensor scales = Tensor::allocate(Float8E8M0, {256, 32, 2});
    for (int i = 0; std::uint8_t& code : x.as_mutable<std::uint8_t>()) code = i++;
    for (int i = 0; std::uint8_t& code : scales.as_mutable<std::uint8_t>()) code = i++ / 64;
    for (const char* dst_type : {"bfloat16", "float16"}) {
      const Call call = make_call("AntiMxQuant")
                            .set_input("x", x)
                            .set_input("mxscale", scales)
                            .set_attribute("dst_type", dst_type);
      const std::vector<double> expected = to_doubles(run(call, Backend::Reference)[0].tensor);
      const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
      on_every_target([&] {
        EXPECT_TRUE(std::ranges::equal(to_doubles(run(call)[0].tensor), expected, same)) << to_string(dtype);
      });
    }
  }
}

// The same call is stored past the cache, and through it where its output is misaligned.
TEST(Kernels, OfLayersStoreTheSameBitsPastTheCache) {
  const auto tiled = [](DType dtype, const Shape& shape) {
    return bench::make_call(Quant{.shape = shape, .dtype = dtype}).input("x");
  };
  const Tensor x = tiled(BFloat16, {1600, 4, 2048});
  const Tensor one_stream = tiled(BFloat16, {1600, 2048});
  const Tensor gates = tiled(Float32, {1600, 4});
  Call post =
      make_call("MhcPost").set_input("x", x).set_input("h_out", one_stream).set_input("h_post", gates);
  Call backward = make_call("MhcPreBackward").set_input("x", x).set_input("grad_h_in", one_stream);
  for (const char* name : {"grad_h_post", "h_pre", "h_post"}) backward.set_input(name, gates);
  backward.set_input("phi", tiled(Float32, {8, 8192})).set_input("alpha", tiled(Float32, {2}));
  backward.set_input("grad_h_res", Tensor::zeros(Float32, {0})).set_input("inv_rms", tiled(Float32, {1600}));
  backward.set_input("h_mix", tiled(Float32, {1600, 8}));
  Call windows =
      make_call("NsaCompressGrad").set_input("input", x).set_input("weight", tiled(BFloat16, {32, 4}));
  windows.set_input("outputGrad", tiled(BFloat16, {99, 4, 2048})).set_attribute("compressBlockSize", 32);
  windows.set_input("actSeqLenOptional", Tensor::of<std::int64_t>(Int64, {1600}))
      .set_attribute("compressStride", 16);
  const NamedTensors codes = run(make_call("DynamicMxQuant").set_input("x", x));
  Call restore =
      make_call("AntiMxQuant").set_input("x", codes[0].tensor).set_input("mxscale", codes[1].tensor);
  for (const Call& call : {post, backward, windows, restore.set_attribute("dst_type", "float32")}) {
    const Tensor expected = run(call)[0].tensor;
    Tensor memory = Tensor::allocate(UInt8, {std::ssize(expected.bytes()) + 4});
    std::vector<Tensor> outputs(call.signature().outputs.size());
    outputs[0] = Tensor::view(expected.dtype(), expected.shape(), memory.bytes().data() + 4);
    run_into(call, outputs);
    EXPECT_TRUE(identical(outputs[0], expected)) << call.signature().name;
  }
}

void flush_subnormals_and_round_down() {
  std::fesetround(FE_DOWNWARD);
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040);
#else
  std::fenv_t environment;
  std::fegetenv(&environment);
  environment.__fpcr |= 1U << 24;
  std::fesetenv(&environment);
#endif
}

TEST(Kernels, IgnoreAndKeepTheCallersFloatingPointModes) {
  for (const bench::Workload& workload : kWorkloads) {
    Call call = bench::make_call(workload);
    for (NamedTensor& input : call.named_inputs()) {
      if (input.tensor.dtype() != BFloat16 || input.name == "weight") continue;
      for (std::uint16_t& code : input.tensor.as_mutable<std::uint16_t>()) code &= 0x80FF;
    }
    const NamedTensors expected = run(call);
    // A new thread has new OpenMP workers, which inherit its modes.
    std::thread([&] {
      flush_subnormals_and_round_down();
      expect_same_bytes(run(call), expected);
      EXPECT_EQ(std::fegetround(), FE_DOWNWARD);
    }).join();
  }
}

TEST(ScopedTarget, RefusesATargetThatIsNotThere) {
  EXPECT_THROW(ScopedTarget{vector_targets().size()}, Error);
}

}  // namespace
}  // namespace npuref::kernels
