// Lays a query out as CANN would, calls the user's function and collects what it wrote.
#include <cstdlib>
#include <new>

#include "host.h"
#include "op_common/log/log.h"

namespace npuref::cann {
namespace {

Trace local_trace;

gert::CompileTimeTensorDesc describe(const TensorArg& arg) {
  gert::CompileTimeTensorDesc desc;
  desc.SetDataType(static_cast<ge::DataType>(arg.dtype));
  desc.SetOriginFormat(static_cast<ge::Format>(arg.format));
  desc.SetStorageFormat(static_cast<ge::Format>(arg.format));
  return desc;
}

std::vector<gert::AnchorInstanceInfo> anchors(const std::vector<TensorArg>& args, uint32_t declared) {
  std::vector<gert::AnchorInstanceInfo> result(declared);
  uint32_t next = 0;
  for (uint32_t declaration = 0; declaration < declared; ++declaration) {
    const uint32_t start = next;
    while (next < args.size() && args[next].declaration == declaration) ++next;
    result[declaration] = {start, next - start};
  }
  return result;
}

template <typename T, typename... Args>
T* make(Frame& owner, Args... args) {
  return new (owner.allocate(sizeof(T))) T(args...);
}

gert::Tensor* make_tensor(Frame& owner, const TensorArg& arg, const std::vector<int64_t>& dims) {
  auto* tensor = make<gert::Tensor>(owner);
  gert::NpurefShapeAccess::load(tensor->MutableOriginShape(), dims, owner.query.fill);
  gert::NpurefShapeAccess::load(tensor->MutableStorageShape(), dims, owner.query.fill);
  tensor->MutableFormat() = describe(arg).GetFormat();
  tensor->SetDataType(static_cast<ge::DataType>(arg.dtype));
  if (arg.constant) {
    auto* data = static_cast<char*>(owner.allocate(arg.data.size()));
    arg.data.copy(data, arg.data.size());
    // A range function is given a constant's address, but not its size.
    const size_t bytes = owner.query.function == Function::kRange ? 0 : arg.data.size();
    tensor->SetData(gert::TensorData(data, nullptr, bytes, gert::kOnHost));
  }
  return tensor;
}

OutputSlot make_output(Frame& owner, const TensorArg& arg) {
  OutputSlot slot;
  slot.shape = make<gert::Shape>(owner);
  gert::NpurefShapeAccess::load(*slot.shape, arg.dims, owner.query.fill);
  slot.desc = describe(arg);
  return slot;
}

void add_ranges(Frame& call) {
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    const TensorArg& arg = call.query.inputs[i];
    call.inputs[i].range =
        make<gert::TensorRange>(call, call.inputs[i].tensor, make_tensor(call, arg, arg.greatest_dims));
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    call.greatest.push_back(make_output(call, call.query.outputs[i]));
    call.output_ranges.push_back(
        make<gert::Range<gert::Shape>>(call, call.outputs[i].shape, call.greatest[i].shape));
  }
}

// A range function may point an end of a range at another shape, instead of filling it in.
void follow(OutputSlot& slot, gert::Shape* end) {
  if (end == slot.shape || end == nullptr) return;
  slot.shape = end;
  slot.written = true;
}

ge::graphStatus call_function(const Functions& functions, Function function) {
  gert::InferShapeContext shapes;
  gert::InferDataTypeContext dtypes;
  gert::InferShapeRangeContext ranges;
  if (function == Function::kShape) return functions.shape(&shapes);
  return function == Function::kDtype ? functions.dtype(&dtypes) : functions.range(&ranges);
}

// `count` elements after a ContinuousVector's header, or alone if `list` is false.
void* make_block(Frame& owner, bool list, size_t count, const void* elements, size_t bytes) {
  const size_t header = list ? sizeof(gert::ContinuousVector) : 0;
  auto* block = static_cast<char*>(owner.allocate(header + bytes));
  if (list) new (block) gert::ContinuousVector(count);
  if (bytes != 0) std::memcpy(block + header, elements, bytes);
  return block;
}

// Integers narrowed to `width` bytes. CANN runs on little-endian hosts only.
void* make_integers(Frame& owner, bool list, const int64_t* values, size_t count, size_t width) {
  std::string bytes;
  for (size_t i = 0; i < count; ++i) bytes.append(reinterpret_cast<const char*>(values + i), width);
  return make_block(owner, list, count, bytes.data(), bytes.size());
}

void* make_rows(Frame& owner, const AttrValue& value) {
  std::vector<void*> rows;
  const int64_t* next = value.ints.data();
  for (const int64_t length : value.row_lengths) {
    rows.push_back(make_integers(owner, true, next, static_cast<size_t>(length), sizeof(int64_t)));
    next += length;
  }
  return make_block(owner, true, rows.size(), static_cast<const void*>(rows.data()),
                    rows.size() * sizeof(void*));
}

const void* make_attr(Frame& owner, const AttrValue& value) {
  const bool list = value.kind >= AttrKind::kListInt;
  switch (value.kind) {
    case AttrKind::kInt:
    case AttrKind::kListInt:
      return make_integers(owner, list, value.ints.data(), value.ints.size(), sizeof(int64_t));
    case AttrKind::kBool:
    case AttrKind::kListBool:
      return make_integers(owner, list, value.ints.data(), value.ints.size(), sizeof(bool));
    case AttrKind::kType:
    case AttrKind::kListType:
      return make_integers(owner, list, value.ints.data(), value.ints.size(), sizeof(ge::DataType));
    case AttrKind::kFloat:
    case AttrKind::kListFloat:
      return make_block(owner, list, value.floats.size(), value.floats.data(),
                        value.floats.size() * sizeof(float));
    case AttrKind::kString:
    case AttrKind::kListString: {
      std::string joined;
      for (const std::string& text : value.strings) joined.append(text.c_str(), text.size() + 1);
      return make_block(owner, list, value.strings.size(), joined.data(), joined.size());
    }
    case AttrKind::kListListInt: return make_rows(owner, value);
    case AttrKind::kTensor: break;
  }
  return make_tensor(owner, {0, ge::DT_FLOAT, ge::FORMAT_ND, {}, true, std::string(sizeof(float), '\0'), {}},
                     {1});
}

OutputResult collect(const OutputSlot& slot) {
  OutputResult result;
  result.written = slot.written;
  result.dtype = slot.desc.GetDataType();
  result.rank = slot.shape->GetDimNum();
  result.rank_writer = slot.rank_writer;
  const size_t held = std::min<size_t>(result.rank, gert::Shape::kMaxDimNum);
  const int64_t* dims = gert::NpurefShapeAccess::slots(*slot.shape);
  result.dims.assign(dims, dims + held);
  result.dim_writers.assign(slot.dim_writers, slot.dim_writers + held);
  return result;
}

}  // namespace

Frame* frame = nullptr;
Trace* trace = &local_trace;

Frame::Frame(const Query& query, Answer& answer)
    : query(query),
      answer(answer),
      inputs(query.inputs.size()),
      outputs(query.outputs.size()),
      input_anchors(anchors(query.inputs, query.declared_inputs)),
      output_anchors(anchors(query.outputs, query.declared_outputs)),
      attrs(query.attrs.size()) {
  for (size_t i = 0; i < inputs.size(); ++i)
    inputs[i] = {make_tensor(*this, query.inputs[i], query.inputs[i].dims), describe(query.inputs[i])};
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = make_output(*this, query.outputs[i]);
  if (query.function == Function::kRange) add_ranges(*this);
  if (query.stray_input) stray_input = make_tensor(*this, {}, {7777, 7777, 7777});
  for (size_t i = 0; i < attrs.size(); ++i) attrs[i] = make_attr(*this, query.attrs[i]);
  frame = this;
}

Frame::~Frame() {
  frame = nullptr;
  for (void* allocation : allocations) std::free(allocation);
}

void* Frame::allocate(size_t bytes) { return allocations.emplace_back(std::malloc(bytes)); }

Answer invoke(const Query& query) {
  Answer answer;
  const Functions& functions = functions_of(query.op);
  Frame call(query, answer);
  verbose_logging = query.verbose_logging;
  *trace = {};
  const ge::graphStatus status = call_function(functions, query.function);
  answer.trace = *trace;
  answer.ending = status == ge::GRAPH_SUCCESS ? Ending::kAccepted : Ending::kRefused;
  for (size_t i = 0; i < call.greatest.size(); ++i) {
    follow(call.outputs[i], call.output_ranges[i]->GetMin());
    follow(call.greatest[i], call.output_ranges[i]->GetMax());
    answer.greatest.push_back(collect(call.greatest[i]));
  }
  answer.outputs.resize(call.outputs.size());
  std::transform(call.outputs.begin(), call.outputs.end(), answer.outputs.begin(), collect);
  return answer;
}

}  // namespace npuref::cann
