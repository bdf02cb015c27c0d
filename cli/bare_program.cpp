// For tests: the command line of an operator that has no shape rules, no kernel and no chips.
#include "npuref/cli/main.h"
#include "npuref/runtime/operators.h"

int main(int argc, char** argv) {
  const npuref::Operator& model = npuref::get_operator("AttentionUpdate");
  npuref::Operator bare[] = {{model.signature, model.cases, model.reference}};
  bare[0].signature.name = "Merge";
  bare[0].signature.chips.clear();
  return npuref::cli::main(argc, argv, bare);
}
