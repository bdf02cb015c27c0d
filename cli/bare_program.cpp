// For tests: the command line of an operator that has no shape rules, no kernel and no chips.
#include <cstdlib>

#include "npuref/cli/main.h"
#include "npuref/reference/reference.h"
#include "npuref/runtime/operators.h"

int main(int argc, char** argv) {
  const npuref::Operator& model = npuref::get_operator("AttentionUpdate");
  npuref::Operator bare[] = {{model.signature, model.cases, model.reference}};
  bare[0].signature.name = "Merge";
  bare[0].signature.chips.clear();
  // As a golden does that raises.
  bare[0].reference = [&model](const npuref::Call& call, npuref::reference::Sink& sink) {
    if (std::getenv("MERGE_REFUSES") != nullptr) throw npuref::reference::NoVerdict("not today");
    model.reference(call, sink);
  };
  return npuref::cli::main(argc, argv, bare);
}
