#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "npuref/core/call.h"
#include "npuref/io/mapped_file.h"

// The command line's NAME=VALUE words:
//
//   axis=-1  dst_type=float8_e4m3fn    an attribute
//   x=bf16[8,-1]                       a type alone
//   lengths=int64[2]:48,96             a small tensor
//   x=@x.npy                           a file: .npy, .npz, .safetensors, .pt, or raw bytes where the type is
//   known x=bf16[8,64]@x.bin  x=bf16@x.npy   a file with its type
namespace npuref::io {

using FileOpener = std::function<Bytes(const std::filesystem::path&)>;

// Sentences on raw files that were longer than their stated type. Without a list for them, such are refused.
using PaddingNotes = std::vector<std::string>;

// Whether the word begins with a name and "=", and so is not a path.
bool is_argument(std::string_view word);

// Sets inputs and attributes, replacing those that the call has. A raw file with no type takes that of the
// input it replaces. Throws Error that quotes the word.
void apply_arguments(Call& call, std::span<const std::string> words, const FileOpener& open = map_file,
                     PaddingNotes* notes = nullptr);

// Reads outputs, such as y=@y.bin. `types` holds a placeholder for each produced output (see
// inferred_outputs() in runtime/run.h). A raw file of the wrong size comes back flat, for the judge; an
// output that is not produced comes back without data.
NamedTensors read_output_arguments(const Signature& signature, const NamedTensors& types,
                                   std::span<const std::string> words, PaddingNotes* notes = nullptr);

// One tensor from a VALUE.
Tensor parse_tensor_value(std::string_view name, std::string_view value);

// Parses the text by the attribute's type and sets it.
void set_attribute_from_text(Call& call, std::string_view name, std::string_view text);

}  // namespace npuref::io
