#include "npuref/cli/main.h"
#include "npuref/runtime/operators.h"

int main(int argc, char** argv) { return npuref::cli::main(argc, argv, npuref::operators()); }
