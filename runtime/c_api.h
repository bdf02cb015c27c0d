#ifndef NPUREF_RUNTIME_C_API_H_
#define NPUREF_RUNTIME_C_API_H_

/* The operators over DLPack tensors in host memory, for C and for other languages:
 *
 *   NpurefCall* call;
 *   npuref_call_create("DynamicMxQuant", &call);
 *   npuref_set_input(call, "x", &x);
 *   npuref_output_type(call, "y", &y);   // then point y.data at memory
 *   npuref_set_output(call, "y", &y);
 *   if (npuref_run(call) != NPUREF_OK) puts(npuref_last_error());
 *   npuref_call_destroy(call);
 *
 * No function throws or aborts. Threads may work on different calls at once. Names are those that `npuref ops
 * OP` lists, in snake or camel case; a list's members are "go.0", "go.1". */

#include <dlpack/dlpack.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum NpurefStatus {
  NPUREF_OK = 0,
  NPUREF_INVALID_INPUT = 1, /* the call breaks one of its operator's rules */
  NPUREF_NOT_READY = 2,     /* AttentionWorkerCombine's tokens have not all arrived; try again */
  NPUREF_NOT_PRODUCED = 3,  /* these attributes leave that output unwritten */
  NPUREF_ERROR = 4          /* an unknown name, a malformed tensor, or no memory */
} NpurefStatus;

/* DLPack 1.1's type codes, which older headers lack. e2m1 is packed; lanes may be 1, or 2 if the shape counts
 * pairs. DLPack has no e1m2, so that output is flat packed uint8, as any 8-bit or 4-bit output may be.
 * As an input it takes the last code here, which is npuref's own, and is packed as e2m1 is. */
enum {
  NPUREF_DL_BOOL = 6,
  NPUREF_DL_E4M3FN = 10,
  NPUREF_DL_E5M2 = 12,
  NPUREF_DL_E8M0 = 14,
  NPUREF_DL_E2M1 = 17,
  NPUREF_DL_E1M2 = 128
};

typedef struct NpurefCall NpurefCall;

/* Why this thread's last failed function failed. Valid until the next one fails. */
const char* npuref_last_error(void);

/* For the whole process; 0 restores OpenMP's default. */
NpurefStatus npuref_set_num_threads(int count);

/* A call with no inputs and default attributes. It may be changed and run any number of times. */
NpurefStatus npuref_call_create(const char* op, NpurefCall** call);
void npuref_call_destroy(NpurefCall* call);

/* The description is copied; the data is read or written by npuref_run, and must live until then. Any strides
 * will do, but FP4 must be dense. A null tensor undoes an earlier setting. */
NpurefStatus npuref_set_input(NpurefCall* call, const char* name, const DLTensor* tensor);
NpurefStatus npuref_set_output(NpurefCall* call, const char* name, const DLTensor* tensor);

NpurefStatus npuref_set_int(NpurefCall* call, const char* name, int64_t value);
NpurefStatus npuref_set_float(NpurefCall* call, const char* name, double value);
NpurefStatus npuref_set_string(NpurefCall* call, const char* name, const char* value);

/* "kernels", the default, or "reference". */
NpurefStatus npuref_set_backend(NpurefCall* call, const char* backend);

/* Describes an output as a dense tensor with null data. Its shape belongs to the call, and lasts until that
 * output is asked about again. Inputs may have null data and dims of -1; what is then unknown is -1. */
NpurefStatus npuref_output_type(NpurefCall* call, const char* name, DLTensor* type);

/* Writes the outputs that have been set and are produced. They may overlap inputs. On failure none is
 * written. */
NpurefStatus npuref_run(NpurefCall* call);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
