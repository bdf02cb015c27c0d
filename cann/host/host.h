// The inside of the stand-in: the call in progress, and how the user's functions are found and invoked.
#pragma once

#include "protocol.h"
#include "register/op_impl_registry.h"

// The address of the user's instruction that called the function this is written in.
#define NPUREF_CALLER (reinterpret_cast<::npuref::cann::CodeAddress>(__builtin_return_address(0)) - 1)

namespace gert {

struct NpurefShapeAccess {
  static void load(Shape& shape, const std::vector<int64_t>& dims, int64_t fill);
  static const int64_t* slots(const Shape& shape) { return shape.slots_; }
};

}  // namespace gert

namespace npuref::cann {

struct OutputSlot {
  gert::Shape* shape = nullptr;
  gert::CompileTimeTensorDesc desc;
  bool written = false;
  CodeAddress rank_writer = 0;
  CodeAddress dim_writers[gert::Shape::kMaxDimNum] = {};
};

struct InputSlot {
  gert::Tensor* tensor = nullptr;
  gert::CompileTimeTensorDesc desc;
  gert::TensorRange* range = nullptr;
};

// Every object that the user's code can point at has an allocation of its own, so that ASan sees overruns.
struct Frame {
  Frame(const Query& query, Answer& answer);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  void* allocate(size_t bytes);

  const Query& query;
  Answer& answer;
  std::vector<InputSlot> inputs;
  std::vector<OutputSlot> outputs;
  std::vector<OutputSlot> greatest;  // These two are only for a range function.
  std::vector<gert::Range<gert::Shape>*> output_ranges;
  gert::Tensor* stray_input = nullptr;
  std::vector<gert::AnchorInstanceInfo> input_anchors;
  std::vector<gert::AnchorInstanceInfo> output_anchors;
  std::vector<const void*> attrs;
  std::vector<void*> allocations;
};

// Null outside a call, as when a user's global constants are built.
extern Frame* frame;

// Never null. The server points it at memory that outlives a crash.
extern Trace* trace;

// Ends the process over undefined behaviour that no sanitizer would see.
[[noreturn]] void fail(const char* what, long long number);
extern char failure[160];

struct Functions {
  gert::OpImplRegisterV2::InferShapeKernelFunc shape = nullptr;
  gert::OpImplRegisterV2::InferDataTypeKernelFunc dtype = nullptr;
  gert::OpImplRegisterV2::InferShapeRangeKernelFunc range = nullptr;
};

const Functions& functions_of(const std::string& op);

// Builds the deferred definitions on first use.
const Catalog& catalog();

// Calls the user's function in this process.
Answer invoke(const Query& query);

}  // namespace npuref::cann
