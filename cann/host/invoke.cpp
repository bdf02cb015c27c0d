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

gert::Tensor* make_tensor(Frame& owner, const TensorArg& arg) {
  auto* tensor = new (owner.allocate(sizeof(gert::Tensor))) gert::Tensor;
  gert::NpurefShapeAccess::load(tensor->MutableOriginShape(), arg.dims, owner.query.fill);
  gert::NpurefShapeAccess::load(tensor->MutableStorageShape(), arg.dims, owner.query.fill);
  tensor->MutableFormat() = describe(arg).GetFormat();
  tensor->SetDataType(static_cast<ge::DataType>(arg.dtype));
  if (arg.constant) {
    auto* data = static_cast<char*>(owner.allocate(arg.data.size()));
    arg.data.copy(data, arg.data.size());
    gert::NpurefTensorAccess::attach(*tensor, data, arg.data.size());
  }
  return tensor;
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
  return make_tensor(owner, {0, ge::DT_FLOAT, ge::FORMAT_ND, {1}, true, std::string(sizeof(float), '\0')});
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
    inputs[i] = {make_tensor(*this, query.inputs[i]), describe(query.inputs[i])};
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].shape = new (allocate(sizeof(gert::Shape))) gert::Shape;
    gert::NpurefShapeAccess::load(*outputs[i].shape, {}, query.fill);
    outputs[i].desc = describe(query.outputs[i]);
  }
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
  const Frame call(query, answer);
  verbose_logging = query.verbose_logging;
  *trace = {};
  gert::InferShapeContext shape_context;
  gert::InferDataTypeContext dtype_context;
  const ge::graphStatus status =
      query.function == Function::kShape ? functions.shape(&shape_context) : functions.dtype(&dtype_context);
  answer.trace = *trace;
  answer.ending = status == ge::GRAPH_SUCCESS ? Ending::kAccepted : Ending::kRefused;
  answer.outputs.resize(call.outputs.size());
  std::transform(call.outputs.begin(), call.outputs.end(), answer.outputs.begin(), collect);
  return answer;
}

}  // namespace npuref::cann
