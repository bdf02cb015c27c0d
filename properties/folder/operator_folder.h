#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "npuref/core/operator.h"

namespace npuref::shape_check {

struct FolderOperator {
  std::shared_ptr<const Operator> op;
  // Passes a call's inputs through the folder's input function, if it has one. Throws reference::NoVerdict.
  std::function<void(Call&, std::uint32_t seed)> prepare;
};

// The operator of a CANN folder: its definition gives the signature, and its golden the reference. Throws
// Error that says what the folder lacks. `intermediates` is as in golden/define.h.
FolderOperator load_operator_folder(const std::filesystem::path& folder,
                                    DType intermediates = DType::Float32);

}  // namespace npuref::shape_check
