#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "npuref/core/operator.h"
#include "npuref/io/safetensors.h"

namespace npuref::io {

// Gives the operator of that name or throws Error; get_operator() in runtime/operators.h is one.
using OperatorLookup = std::function<const Operator&(std::string_view name)>;

// A saved failure keeps the calls that lead to it under names that begin so. They are no part of its case.
inline constexpr std::string_view kEarlierPrefix = "earlier.";

struct CaseFile {
  Call call;              // with the chip of metadata `soc`; not yet validated
  NamedTensors expected;  // as stored, but under the signature's output names
  Metadata metadata;      // whatever there is beside op, attrs and soc
};

CaseFile to_case(TensorFile file, const OperatorLookup& lookup);
CaseFile read_case(const std::filesystem::path& path, const OperatorLookup& lookup);
void write_case(const std::filesystem::path& path, const Call& call, const NamedTensors& expected = {},
                Metadata metadata = {});

// An output file: the outputs under their names.
NamedTensors read_outputs(const std::filesystem::path& path);
void write_outputs(const std::filesystem::path& path, const NamedTensors& outputs);

// Appends a tensor under the signature's spelling of the output `name`. Throws Error for an unknown or
// repeated output.
void add_output(NamedTensors& outputs, const Signature& signature, std::string_view name, Tensor tensor);

// The attributes that are set, as a JSON object in signature order, and back.
std::string attributes_to_json(const Call& call);
void set_attributes_from_json(Call& call, std::string_view json);

}  // namespace npuref::io
