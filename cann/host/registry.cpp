// Records what the user's files register, and the attributes they declare.
#include "lists.h"
#include "register/op_def_registry.h"

namespace npuref::cann {
namespace {

// One IMPL_OP chain.
struct Part {
  Registration registration;
  Functions functions;
};

AttrValue& declare(Entry<AttrDecl> entry, AttrKind kind, bool has_default) {
  at(entry).has_default = has_default;
  at(entry).value = {};
  at(entry).value.kind = kind;
  return at(entry).value;
}

AttrBuilder private_attr(size_t part, const char* name) {
  AttrBuilder builder(named(all<Part>()[part].registration.private_attrs, name));
  builder.set_required(false);
  return builder;
}

template <typename Pointer>
void give(size_t part, Pointer Functions::* which, Pointer function) {
  all<Part>()[part].functions.*which = function;
  all<Part>()[part].registration.names_missing_function |= function == nullptr;
}

uint64_t bit_set(std::initializer_list<int32_t> indexes) {
  uint64_t bits = 0;
  for (const int32_t index : indexes) bits |= index >= 0 && index < 64 ? uint64_t{1} << index : 0;
  return bits;
}

// The first file to give a function wins, and the file being checked is linked first.
void merge(const Part& part, Registration& into, Functions& functions) {
  if (functions.shape == nullptr) {
    functions.shape = part.functions.shape;
    into.file = part.registration.file;
    into.line = part.registration.line;
  }
  if (functions.dtype == nullptr) functions.dtype = part.functions.dtype;
  if (functions.range == nullptr) functions.range = part.functions.range;
  into.has_range_function = functions.range != nullptr;
  into.names_missing_function |= part.registration.names_missing_function;
  into.sized_by_kernel |= part.registration.sized_by_kernel;
  into.has_shape_function = functions.shape != nullptr;
  into.has_dtype_function = functions.dtype != nullptr;
  into.data_dependencies |= part.registration.data_dependencies;
  for (const AttrDecl& attr : part.registration.private_attrs)
    at(named(into.private_attrs, attr.name.c_str())) = attr;
}

Catalog build_catalog() {
  for (void (*build)() : all<void (*)()>()) build();
  Catalog result;
  for (const Part& part : all<Part>()) {
    const Entry<Registration> entry = named(result.registrations, part.registration.name.c_str());
    all<Functions>().resize(result.registrations.size());
    merge(part, at(entry), all<Functions>()[entry.index]);
  }
  for (const Definition* definition : all<Definition*>()) result.definitions.push_back(*definition);
  return result;
}

ge::graphStatus copy_first_dtype(gert::InferDataTypeContext* context) {
  for (size_t i = 0; i < context->GetComputeNodeOutputNum(); ++i) {
    context->SetOutputDataType(i, context->GetInputDataType(0));
  }
  return ge::GRAPH_SUCCESS;
}

}  // namespace

const Catalog& catalog() {
  static const Catalog result = build_catalog();
  return result;
}

const Functions& functions_of(const std::string& op) {
  size_t index = 0;
  while (catalog().registrations.at(index).name != op) ++index;
  return all<Functions>()[index];
}

int defer_definition(void (*build)()) {
  all<void (*)()>().push_back(build);
  return 0;
}

void AttrBuilder::set_required(bool required) { at(entry_).required = required; }
void AttrBuilder::Int() { declare(entry_, AttrKind::kInt, false); }
void AttrBuilder::Float() { declare(entry_, AttrKind::kFloat, false); }
void AttrBuilder::Bool() { declare(entry_, AttrKind::kBool, false); }
void AttrBuilder::String() { declare(entry_, AttrKind::kString, false); }
void AttrBuilder::Type() { declare(entry_, AttrKind::kType, false); }
void AttrBuilder::Tensor() { declare(entry_, AttrKind::kTensor, false); }
void AttrBuilder::ListInt() { declare(entry_, AttrKind::kListInt, false); }
void AttrBuilder::ListFloat() { declare(entry_, AttrKind::kListFloat, false); }
void AttrBuilder::ListBool() { declare(entry_, AttrKind::kListBool, false); }
void AttrBuilder::ListString() { declare(entry_, AttrKind::kListString, false); }
void AttrBuilder::ListType() { declare(entry_, AttrKind::kListType, false); }
void AttrBuilder::ListListInt() { declare(entry_, AttrKind::kListListInt, false); }
void AttrBuilder::Int(int64_t value) { declare(entry_, AttrKind::kInt, true).ints.push_back(value); }
void AttrBuilder::Float(float value) { declare(entry_, AttrKind::kFloat, true).floats.push_back(value); }
void AttrBuilder::Bool(bool value) { declare(entry_, AttrKind::kBool, true).ints.push_back(value ? 1 : 0); }
void AttrBuilder::Type(ge::DataType value) { declare(entry_, AttrKind::kType, true).ints.push_back(value); }
void AttrBuilder::String(const char* value) { String(std::string(value)); }
void AttrBuilder::String(const std::string& value) {
  declare(entry_, AttrKind::kString, true).strings.push_back(value);
}
void AttrBuilder::ListInt(const std::vector<int64_t>& value) {
  declare(entry_, AttrKind::kListInt, true).ints = value;
}
void AttrBuilder::ListFloat(const std::vector<float>& value) {
  declare(entry_, AttrKind::kListFloat, true).floats = value;
}

void AttrBuilder::ListString(const std::vector<std::string>& value) {
  declare(entry_, AttrKind::kListString, true).strings = value;
}

void AttrBuilder::ListBool(const std::vector<bool>& value) {
  declare(entry_, AttrKind::kListBool, true).ints.assign(value.begin(), value.end());
}

void AttrBuilder::ListType(const std::vector<ge::DataType>& value) {
  declare(entry_, AttrKind::kListType, true).ints.assign(value.begin(), value.end());
}

void AttrBuilder::ListListInt(const std::vector<std::vector<int64_t>>& value) {
  AttrValue& attr = declare(entry_, AttrKind::kListListInt, true);
  for (const std::vector<int64_t>& row : value) {
    attr.row_lengths.push_back(static_cast<int64_t>(row.size()));
    for (const int64_t element : row) attr.ints.push_back(element);
  }
}

}  // namespace npuref::cann

namespace gert {

namespace cann = npuref::cann;

OpImplRegisterV2::OpImplRegisterV2(const char* type, const char* file, int line)
    : index_(cann::all<cann::Part>().size()) {
  cann::Registration& registration = cann::all<cann::Part>().emplace_back().registration;
  registration.name = type;
  registration.file = file;
  registration.line = line;
}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function) {
  cann::give(index_, &cann::Functions::shape, function);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function) {
  cann::give(index_, &cann::Functions::dtype, function);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferShapeRange(InferShapeRangeKernelFunc function) {
  cann::give(index_, &cann::Functions::range, function);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput() {
  return InferDataType(cann::copy_first_dtype);
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> ir_indexes) {
  cann::all<cann::Part>()[index_].registration.data_dependencies |= cann::bit_set(ir_indexes);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::OutputShapeDependOnCompute(std::initializer_list<int32_t> ir_indexes) {
  cann::all<cann::Part>()[index_].registration.sized_by_kernel |= cann::bit_set(ir_indexes);
  return *this;
}

OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name) { return PrivateAttr(name, int64_t{0}); }

#define NPUREF_PRIVATE_ATTR(Value, Kind)                                           \
  OpImplRegisterV2& OpImplRegisterV2::PrivateAttr(const char* name, Value value) { \
    cann::private_attr(index_, name).Kind(value);                                  \
    return *this;                                                                  \
  }
NPUREF_PRIVATE_ATTR(int64_t, Int)
NPUREF_PRIVATE_ATTR(float, Float)
NPUREF_PRIVATE_ATTR(bool, Bool)
NPUREF_PRIVATE_ATTR(const char*, String)
NPUREF_PRIVATE_ATTR(const std::vector<int64_t>&, ListInt)
NPUREF_PRIVATE_ATTR(const std::vector<float>&, ListFloat)

}  // namespace gert
