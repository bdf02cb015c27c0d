#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "npuref/core/signature.h"
#include "npuref/core/tensor.h"

// An operator's golden: a Python function, written by its owner, that computes it. It is called as TTK calls
// it, in a child process under $NPUREF_PYTHON.
namespace npuref::golden {

// Where to look for one operator's golden and input function.
struct Sources {
  std::vector<std::filesystem::path> files;
  std::vector<std::filesystem::path> plain_files;  // those of `files` that may hold it unregistered
  bool any_name = true;  // an unregistered function need not be named for the operator
};

// The Python files in the folder of the operator that `file` belongs to, if they may hold its golden.
Sources find_sources(const std::filesystem::path& file);

// A file that the user named. Throws Error if it cannot be read.
Sources given_source(const std::filesystem::path& path);

// Goldens use more dtypes than npuref computes with, so these go by name.
struct Array {
  std::string dtype;
  Shape shape;
  std::string format = "ND";
  // The elements: `data` if it has any, else `values` repeated, else drawn from `low` to `high`. A reply has
  // data if it was asked for, and else the values of a small integer array.
  Tensor data;
  std::vector<std::int64_t> values;
  double low = 0;
  double high = 0;
};

// No array if the operand is absent.
struct Slot {
  std::vector<Array> arrays;
  bool is_list = false;
};

struct Setting {
  std::string name;
  Attribute value;
  std::vector<std::int64_t> row_lengths;  // how a list of lists divides the value
  bool is_default = false;                // the function need not have a parameter for it
};

struct Request {
  std::vector<Slot> inputs;
  std::vector<Setting> attributes;
  std::vector<Slot> outputs;  // their dtypes and formats; shapes are never told
  std::string soc;            // "Ascend950"
  bool make_inputs = false;   // pass the inputs through the input function first
  bool only_inputs = false;   // and then do not call the golden
  bool with_data = false;
  std::uint32_t seed = 0;
  double seconds = 1;  // of CPU time
};

struct Reply {
  std::string failure;             // what was raised, or how the process ended; empty if the golden returned
  std::vector<std::string> lines;  // "file:line" of where, outermost first
  std::string missing_module;
  bool out_of_time = false;
  std::vector<Slot> inputs;                   // as the input function left them, if it ran
  std::vector<std::optional<Array>> outputs;  // flattened; nothing for None
  double seconds = 0;                         // of CPU time, or 0 if the call imported something
};

// "install it with ..."
std::string missing_module_advice(const std::string& module);

class Interpreter;

// One thread at a time may use it. A golden that crashes or hangs is loaded again for the next call.
class PythonGolden {
 public:
  // Null if the sources hold no golden for `op`. Throws Error, with the remedy, if it cannot be loaded.
  static std::unique_ptr<PythonGolden> load(const std::string& op, const Sources& sources);
  PythonGolden(const PythonGolden&) = delete;
  PythonGolden& operator=(const PythonGolden&) = delete;
  ~PythonGolden();

  const std::string& location() const { return location_; }  // "file:line"
  bool makes_inputs() const { return makes_inputs_; }
  const std::vector<std::string>& words() const { return words_; }  // the short strings in its file

  Reply call(const Request& request);

 private:
  explicit PythonGolden(std::string load_request);
  bool start();

  std::string load_request_;
  bool has_crashed_ = false;
  std::unique_ptr<Interpreter> interpreter_;
  std::string location_;
  bool makes_inputs_ = false;
  std::vector<std::string> words_;
};

}  // namespace npuref::golden
