// What the builders of definitions, prototypes and registrations share.
#pragma once

#include "graph/ascend_string.h"

namespace npuref::cann {

struct AttrDecl;
struct Chip;
struct Definition;
struct ParamDecl;
struct Registration;

// An entry of a list that may still grow, and so move.
template <typename T>
struct Entry {
  std::vector<T>* list;
  size_t index;
};

// Gives an attribute its kind and, in the forms that take one, its default.
class AttrBuilder {
 public:
  explicit AttrBuilder(Entry<AttrDecl> entry) : entry_(entry) {}

  void Int();
  void Int(int64_t value);
  void Float();
  void Float(float value);
  void Bool();
  void Bool(bool value);
  void String();
  void String(const char* value);
  void String(const std::string& value);
  void Type();
  void Type(ge::DataType value);
  void ListInt();
  void ListInt(const std::vector<int64_t>& value);
  void ListFloat();
  void ListFloat(const std::vector<float>& value);
  void ListBool();
  void ListBool(const std::vector<bool>& value);
  void ListString();
  void ListString(const std::vector<std::string>& value);
  void ListType();
  void ListType(const std::vector<ge::DataType>& value);
  void ListListInt();
  void ListListInt(const std::vector<std::vector<int64_t>>& value);
  void Tensor();
  template <typename T>
  void Tensor(const T& /*value*/) {
    Tensor();
  }
  void set_required(bool required);

 private:
  Entry<AttrDecl> entry_;
};

}  // namespace npuref::cann

// A builder method that has no bearing on shapes or dtypes: it takes anything and continues the chain.
#define NPUREF_IGNORED_SETTER(Class, Method) \
  template <typename... Args>                \
  Class& Method(const Args&...) {            \
    return *this;                            \
  }

#define NPUREF_JOIN_NOW(a, b) a##b
#define NPUREF_JOIN(a, b) NPUREF_JOIN_NOW(a, b)
#define NPUREF_UNIQUE(prefix) NPUREF_JOIN(prefix, __COUNTER__)
