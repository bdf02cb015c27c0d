// Records what `*_proto.h` files declare.
#include "graph/operator_reg.h"
#include "lists.h"

namespace npuref::cann {
namespace {

void declare_param(std::vector<ParamDecl>& list, const char* name, Presence presence,
                   const Prototype::Dtypes& types) {
  ParamDecl& param = at(named(list, name));
  param.presence = presence;
  param.dtypes.assign(types.set.dtypes.begin(), types.set.dtypes.end());
  param.free_dtypes = true;
  param.dtype_follows = types.symbol;
}

}  // namespace

Prototype::Prototype(const char* name) : TensorType(ge::DT_UNDEFINED), definition_(&keep<Definition>()) {
  definition_->name = name;
  definition_->prototype = true;
}

#define NPUREF_PROTOTYPE_PARAM(method, list, presence)                  \
  Prototype& Prototype::method(const char* name, const Dtypes& types) { \
    declare_param(definition_->list, name, presence, types);            \
    return *this;                                                       \
  }
NPUREF_PROTOTYPE_PARAM(input, inputs, Presence::kRequired)
NPUREF_PROTOTYPE_PARAM(optional_input, inputs, Presence::kOptional)
NPUREF_PROTOTYPE_PARAM(dynamic_input, inputs, Presence::kDynamic)
NPUREF_PROTOTYPE_PARAM(output, outputs, Presence::kRequired)
NPUREF_PROTOTYPE_PARAM(dynamic_output, outputs, Presence::kDynamic)

Prototype& Prototype::attr(const char* name, bool required, void (*describe)(AttrBuilder)) {
  AttrBuilder builder(named(definition_->attrs, name));
  builder.set_required(required);
  describe(builder);
  return *this;
}

Prototype& Prototype::symbol(const char* name, const ge::TensorType& set) {
  for (std::vector<ParamDecl>* params : {&definition_->inputs, &definition_->outputs}) {
    for (ParamDecl& param : *params) {
      if (param.dtype_follows == name) param.dtypes.assign(set.dtypes.begin(), set.dtypes.end());
    }
  }
  return *this;
}

}  // namespace npuref::cann

namespace ge {

TensorType::TensorType(std::initializer_list<TensorType> sets) {
  for (const TensorType& set : sets) {
    for (const DataType dtype : set.dtypes) dtypes.push_back(dtype);
  }
}

TensorType TensorType::IndexNumberType() { return {DT_INT32, DT_INT64}; }
TensorType TensorType::SignedDataType() { return {DT_INT8, DT_INT16, DT_INT32, DT_INT64}; }
TensorType TensorType::UnsignedDataType() { return {DT_UINT8, DT_UINT16, DT_UINT32, DT_UINT64}; }
TensorType TensorType::IntegerDataType() { return {SignedDataType(), UnsignedDataType()}; }
TensorType TensorType::FLOAT() { return {DT_FLOAT, DT_FLOAT16, DT_BF16}; }
TensorType TensorType::FloatingDataType() { return {DT_FLOAT, DT_FLOAT16, DT_DOUBLE}; }
TensorType TensorType::ComplexDataType() { return {DT_COMPLEX32, DT_COMPLEX64, DT_COMPLEX128}; }
TensorType TensorType::QuantifiedType() { return {DT_QINT8, DT_QINT16, DT_QINT32, DT_QUINT8, DT_QUINT16}; }
TensorType TensorType::UnaryDataType() { return {FloatingDataType(), DT_BF16, ComplexDataType()}; }
TensorType TensorType::RealNumberType() { return {FloatingDataType(), DT_BF16, IntegerDataType()}; }
TensorType TensorType::NumberType() {
  return {RealNumberType(), ComplexDataType(), DT_QINT8, DT_QINT32, DT_QUINT8};
}
TensorType TensorType::BasicType() { return {RealNumberType(), ComplexDataType(), QuantifiedType()}; }
TensorType TensorType::OrdinaryType() { return {RealNumberType(), ComplexDataType(), DT_BOOL}; }
TensorType TensorType::ALL() { return {BasicType(), DT_BOOL, DT_STRING, DT_RESOURCE, DT_VARIANT}; }

}  // namespace ge
