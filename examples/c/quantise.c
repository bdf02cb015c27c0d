/* Quantises a row to FP8 through the C API. */
#include <npuref/runtime/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static void check(NpurefStatus status) {
  if (status == NPUREF_OK) return;
  fprintf(stderr, "%s\n", npuref_last_error());
  exit(1);
}

/* Gives memory to an output whose elements take one byte each. */
static unsigned char* allocate_output(NpurefCall* call, const char* name) {
  DLTensor tensor;
  check(npuref_output_type(call, name, &tensor));
  size_t size = 1;
  for (int axis = 0; axis < tensor.ndim; ++axis) size *= (size_t)tensor.shape[axis];
  tensor.data = malloc(size);
  check(npuref_set_output(call, name, &tensor));
  return tensor.data;
}

int main(void) {
  float values[] = {0, 8, 64, 512};
  int64_t shape[] = {1, 4};
  const DLTensor x = {
      .data = values, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};

  NpurefCall* call;
  check(npuref_call_create("DynamicMxQuant", &call));
  check(npuref_set_input(call, "x", &x));
  check(npuref_set_string(call, "dst_type", "float8_e4m3fn"));
  unsigned char* y = allocate_output(call, "y");
  unsigned char* mxscale = allocate_output(call, "mxscale");
  check(npuref_run(call));
  printf("codes %02x %02x %02x %02x, scale 2^%d\n", y[0], y[1], y[2], y[3], mxscale[0] - 127);

  free(y);
  free(mxscale);
  npuref_call_destroy(call);
  return 0;
}
