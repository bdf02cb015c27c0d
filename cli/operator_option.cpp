#include "npuref/cli/operator_option.h"

#include "npuref/io/tensor_text.h"
#include "npuref/io/text.h"
#include "npuref/properties/folder/operator_folder.h"

namespace npuref::cli {

Options OperatorOption::options(bool needs_port) {
  Option folder("--op DIR", &folder_,
                "Use the operator of this CANN folder, which has a definition and a golden");
  if (needs_port) folder.needed = {"--port"};
  return option_group("Your own operator", {folder,
                                            {"--intermediates DTYPE", &intermediates_,
                                             "Its kernel keeps float16 or bfloat16 between steps"}});
}

void OperatorOption::apply(Program& program) {
  if (folder_.empty()) return;
  const DType intermediates = intermediates_.empty() ? DType::Float32 : io::parse_dtype(intermediates_);
  shape_check::FolderOperator loaded = io::at_place(
      "--op " + folder_, [&] { return shape_check::load_operator_folder(folder_, intermediates); });
  op_ = std::move(loaded.op);
  program.operators = {op_.get(), 1};
  program.prepare_row = std::move(loaded.prepare);
  program.operator_words = {"--op", folder_};
  if (!intermediates_.empty())
    program.operator_words.insert(program.operator_words.end(), {"--intermediates", intermediates_});
}

}  // namespace npuref::cli
