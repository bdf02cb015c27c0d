#pragma once

#include <optional>
#include <string>
#include <vector>

#include "npuref/cann/host/protocol.h"
#include "npuref/core/operator.h"

namespace npuref::shape_check {

using cann::AttrDecl;
using cann::AttrKind;
using cann::AttrValue;
using cann::ParamDecl;
using cann::Presence;

// What one parameter may be within a combination. No dtypes means any.
struct Allowed {
  std::vector<std::int32_t> dtypes;
  std::int32_t format;

  bool admits(std::int32_t dtype) const;
};

struct Combination {
  std::vector<Allowed> inputs;
  std::vector<Allowed> outputs;
};

// All that is known of an operator before its shape function is called.
struct Interface {
  cann::Registration registration;
  const Operator* known = nullptr;  // if npuref has its rules
  std::string declared_as;
  std::vector<ParamDecl> inputs;
  std::vector<ParamDecl> outputs;
  std::vector<AttrDecl> attrs;
  std::string soc;
  std::vector<Combination> combinations;  // those of `soc` come first
  std::size_t own_combinations = 0;
  bool dynamic_shape = true;
  bool dynamic_rank = true;

  const std::string& name() const { return registration.name; }
  // The input that a parameter takes its dtype from.
  std::optional<std::size_t> followed_input(const ParamDecl& param) const;
  std::vector<std::int32_t> output_dtypes() const;
};

// From the signature of `known` if that is given, else from the catalog's definition or prototype; nothing if
// there is none. Soc::Any stands for the operator's first chip.
std::optional<Interface> interface_of(const cann::Catalog& catalog, const cann::Registration& registration,
                                      Soc soc, const Operator* known = nullptr);

// Gives `to` the value, unless that is unset.
void assign(cann::AttrValue& to, const Attribute& value);

// What an operand's name says of its values.
bool names_axis(std::string_view name);
bool names_dtype(std::string_view name);

}  // namespace npuref::shape_check
