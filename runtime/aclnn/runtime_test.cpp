#include <array>
#include <cstdlib>
#include <thread>

#include "npuref/runtime/aclnn/test_support.h"
#include "securec.h"

namespace npuref::aclnn {
namespace {

TEST(AclRuntime, InitialisesOnceAndNamesABadChip) {
  ASSERT_EQ(aclInit(nullptr), 0);
  EXPECT_TRUE(refused(aclInit(nullptr), 100002, "already"));
  EXPECT_STREQ(aclrtGetSocName(), "Ascend950");
  ASSERT_EQ(aclFinalize(), 0);
  setenv("NPUREF_SOC", "310p", 1);
  EXPECT_TRUE(refused(aclInit(nullptr), 100000, "NPUREF_SOC: soc is '310p'"));
  unsetenv("NPUREF_SOC");
}

TEST(AclRuntime, AnErrorIsReadOnceAndBelongsToItsThread) {
  EXPECT_EQ(aclrtFree(nullptr), 100000);
  std::thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); }).join();
  EXPECT_STREQ(aclGetRecentErrMsg(), "aclrtFree: devPtr is a null pointer");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
}

TEST(AclRuntime, PrintsErrorsWhenAsked) {
  setenv("ASCEND_SLOG_PRINT_TO_STDOUT", "1", 1);
  testing::internal::CaptureStdout();
  EXPECT_TRUE(refused(aclrtSetDevice(-1), 107001, "-1"));
  unsetenv("ASCEND_SLOG_PRINT_TO_STDOUT");
  EXPECT_TRUE(refused(aclrtSetDevice(-2), 107001, "-2"));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "[ERROR] aclrtSetDevice: deviceId is -1; it must not be negative\n");
}

TEST(AclRuntime, CopiesOnlyWithinAllocations) {
  std::array<char, 16> host = {"0123456789"};
  void* memory = nullptr;
  EXPECT_TRUE(refused(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST), 100000, "size is 0"));
  EXPECT_TRUE(refused(aclrtMalloc(&memory, SIZE_MAX, ACL_MEM_MALLOC_HUGE_FIRST), 207001, "cannot allocate"));
  ASSERT_EQ(aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST), 0);
  char* inside = static_cast<char*>(memory) + 5;
  EXPECT_EQ(aclrtMemset(memory, 8, '-', 8), 0);
  EXPECT_EQ(aclrtMemcpyAsync(inside, 3, host.data(), 3, ACL_MEMCPY_HOST_TO_DEVICE, nullptr), 0);
  EXPECT_TRUE(refused(aclrtMemcpy(inside, 16, host.data(), 4, ACL_MEMCPY_HOST_TO_DEVICE), 107000,
                      "dst needs 4 bytes from byte 5 of its allocation, which has only 8"));
  EXPECT_TRUE(
      refused(aclrtMemcpy(host.data(), 16, memory, 9, ACL_MEMCPY_DEVICE_TO_HOST), 107000, "src needs 9"));
  EXPECT_TRUE(refused(aclrtMemcpy(host.data(), 4, memory, 8, ACL_MEMCPY_DEVICE_TO_HOST), 107000, "destMax"));
  EXPECT_TRUE(refused(aclrtMemset(memory, 16, 0, 9), 107000, "needs 9"));
  EXPECT_EQ(aclrtMemcpy(host.data(), 16, memory, 8, ACL_MEMCPY_DEVICE_TO_HOST), 0);
  EXPECT_STREQ(host.data(), "-----01289");

  EXPECT_TRUE(refused(aclrtFree(inside), 107000, "did not come from aclrtMalloc"));
  EXPECT_TRUE(refused(aclrtFreeHost(memory), 107000, "did not come from aclrtMallocHost"));
  EXPECT_EQ(aclrtFree(memory), 0);
  EXPECT_TRUE(refused(aclrtFree(memory), 107000, "has been freed"));
  EXPECT_TRUE(refused(aclrtMemcpy(host.data(), 16, memory, 8, ACL_MEMCPY_DEVICE_TO_HOST), 107000, "freed"));
  EXPECT_TRUE(refused(aclrtMemset(memory, 8, 0, 8), 107000, "freed"));
}

TEST(AclRuntime, KeepsTheBooksOfContextsStreamsAndEvents) {
  std::int32_t device = 0;
  std::thread([&] { EXPECT_TRUE(refused(aclrtGetDevice(&device), 107002, "aclrtSetDevice")); }).join();
  aclrtContext own = nullptr;
  aclrtContext created = nullptr;
  ASSERT_EQ(aclrtSetDevice(3), 0);
  ASSERT_EQ(aclrtGetCurrentContext(&own), 0);
  ASSERT_EQ(aclrtCreateContext(&created, 5), 0);
  EXPECT_TRUE(aclrtGetDevice(&device) == 0 && device == 5);
  EXPECT_EQ(aclrtSetCurrentContext(own), 0);
  EXPECT_TRUE(aclrtGetDevice(&device) == 0 && device == 3);
  EXPECT_TRUE(refused(aclrtDestroyContext(own), 107000, "belongs to its device"));
  EXPECT_EQ(aclrtDestroyContext(created), 0);
  EXPECT_TRUE(refused(aclrtSetCurrentContext(created), 107000, "destroyed"));

  aclrtStream stream = nullptr;
  aclrtEvent start = nullptr;
  aclrtEvent end = nullptr;
  float ms = 0;
  ASSERT_EQ(aclrtCreateStream(&stream) | aclrtCreateEvent(&start) | aclrtCreateEvent(&end), 0);
  EXPECT_EQ(aclrtRecordEvent(start, stream), 0);
  EXPECT_TRUE(refused(aclrtEventElapsedTime(&ms, start, end), 107000, "endEvent has not been recorded"));
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_EQ(aclrtRecordEvent(end, stream) | aclrtEventElapsedTime(&ms, start, end), 0);
  EXPECT_GE(ms, 2);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(start), 107000, "stream was never created"));
  EXPECT_EQ(aclrtDestroyEvent(start) | aclrtDestroyEvent(end) | aclrtDestroyStream(stream), 0);
  EXPECT_TRUE(refused(aclrtSynchronizeStream(stream), 107000, "destroyed"));
}

TEST(AclRuntime, HasTheSmallHelpers) {
  EXPECT_EQ(aclFloatToFloat16(-1.5F), 0xBE00);
  EXPECT_EQ(aclFloat16ToFloat(0x7BFF), 65504);
  EXPECT_EQ(aclDataTypeSize(ACL_BF16), 2);
  std::array<char, 4> text{};
  EXPECT_EQ(memset_s(text.data(), 3, 'x', 3) | memcpy_s(text.data(), 3, "ab", 2), EOK);
  EXPECT_NE(memcpy_s(text.data(), 3, "long", 4), EOK);
  EXPECT_STREQ(text.data(), "abx");
}

}  // namespace
}  // namespace npuref::aclnn
