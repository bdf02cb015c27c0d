// Quantises four numbers to FP8, with CANN's names alone.
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_dynamic_mx_quant.h"

static void check(int status) {
  if (status == ACL_SUCCESS) return;
  fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
  exit(1);
}

static aclTensor* make_tensor(const int64_t* dims, uint64_t rank, aclDataType dtype, size_t bytes,
                              void** memory) {
  check(aclrtMalloc(memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  return aclCreateTensor(dims, rank, dtype, NULL, 0, ACL_FORMAT_ND, dims, rank, *memory);
}

int main(void) {
  aclrtStream stream;
  check(aclInit(NULL));
  check(aclrtSetDevice(0));
  check(aclrtCreateStream(&stream));

  const aclFloat16 values[] = {0, aclFloatToFloat16(8), aclFloatToFloat16(64), aclFloatToFloat16(512)};
  unsigned char codes[4];
  unsigned char scales[2];
  void* memory[3];
  aclTensor* x = make_tensor((int64_t[]){1, 4}, 2, ACL_FLOAT16, sizeof values, &memory[0]);
  aclTensor* y = make_tensor((int64_t[]){1, 4}, 2, ACL_FLOAT8_E4M3FN, sizeof codes, &memory[1]);
  aclTensor* mxscale = make_tensor((int64_t[]){1, 1, 2}, 3, ACL_FLOAT8_E8M0, sizeof scales, &memory[2]);
  check(aclrtMemcpy(memory[0], sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE));

  uint64_t workspace_size;
  void* workspace = NULL;
  aclOpExecutor* executor;
  check(aclnnDynamicMxQuantGetWorkspaceSize(x, -1, "rint", ACL_FLOAT8_E4M3FN, 32, 0, y, mxscale,
                                            &workspace_size, &executor));
  if (workspace_size > 0) check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclnnDynamicMxQuant(workspace, workspace_size, executor, stream));
  check(aclrtSynchronizeStream(stream));

  check(aclrtMemcpy(codes, sizeof codes, memory[1], sizeof codes, ACL_MEMCPY_DEVICE_TO_HOST));
  check(aclrtMemcpy(scales, sizeof scales, memory[2], sizeof scales, ACL_MEMCPY_DEVICE_TO_HOST));
  printf("codes %02x %02x %02x %02x, scale 2^%d\n", codes[0], codes[1], codes[2], codes[3], scales[0] - 127);

  aclDestroyTensor(x);
  aclDestroyTensor(y);
  aclDestroyTensor(mxscale);
  for (int i = 0; i < 3; ++i) aclrtFree(memory[i]);
  if (workspace != NULL) aclrtFree(workspace);
  aclrtDestroyStream(stream);
  aclrtResetDevice(0);
  return aclFinalize();
}
