// Operator prototypes (`*_proto.h`): the signature of an operator that has no definition.
#pragma once

#include "graph/operator.h"
#include "npuref_declare.h"

namespace ge {

struct TensorType {
  TensorType(DataType dtype) : dtypes{dtype} {}
  TensorType(std::initializer_list<TensorType> sets);
  template <typename... More>
  TensorType(DataType first, DataType second, More... more) : dtypes{first, second, more...} {}

  static TensorType ALL();
  static TensorType BasicType();
  static TensorType NumberType();
  static TensorType RealNumberType();
  static TensorType OrdinaryType();
  static TensorType IntegerDataType();
  static TensorType SignedDataType();
  static TensorType UnsignedDataType();
  static TensorType IndexNumberType();
  static TensorType FloatingDataType();
  static TensorType FLOAT();
  static TensorType ComplexDataType();
  static TensorType QuantifiedType();
  static TensorType UnaryDataType();

  std::vector<DataType> dtypes;
};

using ListTensorType = TensorType;

// The common type of several symbols, which is not worked out: it may be any.
inline TensorType Promote(std::initializer_list<const char*> /*symbols*/) { return TensorType::ALL(); }

}  // namespace ge

namespace npuref::cann {

// A prototype derives from TensorType so that the named sets can be written without qualification.
class Prototype : public ge::TensorType {
 public:
  explicit Prototype(const char* name);

  // Prototypes get away with these misspellings in real repositories.
  static constexpr ge::DataType DT_FLOAT32 = ge::DT_FLOAT;
  static constexpr ge::DataType DT_BFLOAT16 = ge::DT_BF16;

  // A parameter's dtypes are a set, or a symbol that `symbol` binds to one.
  struct Dtypes {
    Dtypes(const ge::TensorType& set) : set(set) {}
    Dtypes(const char* symbol) : symbol(symbol) {}
    ge::TensorType set = ge::TensorType::ALL();
    const char* symbol = "";
  };

  Prototype& input(const char* name, const Dtypes& types);
  Prototype& optional_input(const char* name, const Dtypes& types);
  Prototype& dynamic_input(const char* name, const Dtypes& types);
  Prototype& output(const char* name, const Dtypes& types);
  Prototype& dynamic_output(const char* name, const Dtypes& types);
  Prototype& attr(const char* name, bool required, void (*describe)(AttrBuilder));
  Prototype& symbol(const char* name, const ge::TensorType& set);
  Prototype& self() { return *this; }

 private:
  Definition* definition_;
};

}  // namespace npuref::cann

// clang-format off
#define REG_OP(type)                                                  \
  static const struct NpurefPrototype##type : ::npuref::cann::Prototype { \
    NpurefPrototype##type() : Prototype(#type) {                      \
      self()
#define OP_END_FACTORY_REG(type) self(); } } npuref_prototype_##type;
// clang-format on

#define INPUT(name, ...) input(#name, __VA_ARGS__)
#define OPTIONAL_INPUT(name, ...) optional_input(#name, __VA_ARGS__)
#define DYNAMIC_INPUT(name, ...) dynamic_input(#name, __VA_ARGS__)
#define OUTPUT(name, ...) output(#name, __VA_ARGS__)
#define DYNAMIC_OUTPUT(name, ...) dynamic_output(#name, __VA_ARGS__)
#define DATATYPE(name, ...) symbol(#name, __VA_ARGS__)
#define ATTR(name, Kind, ...) attr(#name, false, [](::npuref::cann::AttrBuilder a) { a.Kind(__VA_ARGS__); })
#define REQUIRED_ATTR(name, Kind) attr(#name, true, [](::npuref::cann::AttrBuilder a) { a.Kind(); })
#define GRAPH(name) self()
#define DYNAMIC_GRAPH(name) self()
