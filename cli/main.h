#pragma once

#include <span>

#include "npuref/core/operator.h"

namespace npuref::cli {

// The whole npuref command line, for these operators alone. It returns the exit status and throws nothing.
//
//   int main(int argc, char** argv) {
//     const npuref::Operator mine[] = {my_operator()};
//     return npuref::cli::main(argc, argv, mine);
//   }
int main(int argc, char** argv, std::span<const Operator> operators);

}  // namespace npuref::cli
