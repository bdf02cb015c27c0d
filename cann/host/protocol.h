// What the checker and the host program, which holds the user's code, say to each other.
// The host is built by the user's compiler, so this folder keeps to C++17 and the standard library.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace npuref::cann {

enum class Presence : uint8_t { kRequired, kOptional, kDynamic };
enum class Support : uint8_t { kUnstated, kOff, kOn };
enum class AttrKind : uint8_t {
  kInt,
  kFloat,
  kBool,
  kString,
  kType,
  kTensor,
  kListInt,
  kListFloat,
  kListBool,
  kListString,
  kListType,
  kListListInt
};

// A scalar is a list of one. Bools and types are kept in `ints`.
struct AttrValue {
  AttrKind kind = AttrKind::kInt;
  std::vector<int64_t> ints;
  std::vector<float> floats;
  std::vector<std::string> strings;
  std::vector<int64_t> row_lengths;  // How a list of lists divides `ints`.

  template <typename F>
  void fields(F& f) {
    f(kind, ints, floats, strings, row_lengths);
  }
};

struct AttrDecl {
  std::string name;
  bool required = true;
  bool has_default = false;
  AttrValue value;

  template <typename F>
  void fields(F& f) {
    f(name, required, has_default, value);
  }
};

struct ParamDecl {
  std::string name;
  Presence presence = Presence::kRequired;
  std::vector<int32_t> dtypes;
  std::vector<int32_t> formats;
  bool free_dtypes = false;  // A set to choose from, where otherwise entry i belongs to combination i.

  bool value_dependent = false;
  bool always_constant = false;  // A graph in which its value is not known does not compile.
  bool sized_by_kernel = false;  // An output whose shape is known only once it has been computed.
  bool scalar = false;

  std::string dtype_follows;  // An input's name, or a prototype's type symbol.

  template <typename F>
  void fields(F& f) {
    f(name, presence, dtypes, formats, free_dtypes, value_dependent, always_constant, sized_by_kernel, scalar,
      dtype_follows);
  }
};

// One chip's configuration. Its parameters replace the definition's by name.
struct Chip {
  std::string soc;
  Support dynamic_shape = Support::kUnstated;
  Support dynamic_rank = Support::kUnstated;
  std::vector<ParamDecl> inputs;
  std::vector<ParamDecl> outputs;

  template <typename F>
  void fields(F& f) {
    f(soc, dynamic_shape, dynamic_rank, inputs, outputs);
  }
};

struct Definition {
  std::string name;
  bool prototype = false;
  std::vector<ParamDecl> inputs;
  std::vector<ParamDecl> outputs;
  std::vector<AttrDecl> attrs;
  std::vector<Chip> chips;

  template <typename F>
  void fields(F& f) {
    f(name, prototype, inputs, outputs, attrs, chips);
  }
};

// Everything registered for one operator, from however many files.
struct Registration {
  std::string name;
  std::string file;  // Where the shape function is registered.
  int32_t line = 0;
  bool has_shape_function = false;
  bool has_dtype_function = false;
  bool has_range_function = false;
  bool names_missing_function = false;  // It registers a function that the linker did not find.
  uint64_t data_dependencies = 0;       // Bit k: declared input k.
  uint64_t sized_by_kernel = 0;         // Bit k: declared output k.
  std::vector<AttrDecl> private_attrs;

  template <typename F>
  void fields(F& f) {
    f(name, file, line, has_shape_function, has_dtype_function, has_range_function, names_missing_function,
      data_dependencies, sized_by_kernel, private_attrs);
  }
};

// The host's first message.
struct Catalog {
  std::vector<Registration> registrations;
  std::vector<Definition> definitions;

  template <typename F>
  void fields(F& f) {
    f(registrations, definitions);
  }
};

struct TensorArg {
  uint32_t declaration = 0;
  int32_t dtype = 0;
  int32_t format = 0;
  std::vector<int64_t> dims;  // Of an output, what it holds at entry. For a range function, the least.
  bool constant = false;
  std::string data;
  std::vector<int64_t> greatest_dims;  // Only for a range function.

  template <typename F>
  void fields(F& f) {
    f(declaration, dtype, format, dims, constant, data, greatest_dims);
  }
};

enum class Function : uint8_t { kShape, kDtype, kRange };

// One call of a user's function. Tensors are in the order of their declarations.
struct Query {
  std::string op;
  Function function = Function::kShape;
  std::string soc;  // As the platform spells it: Ascend950.
  uint32_t declared_inputs = 0;
  uint32_t declared_outputs = 0;
  std::vector<TensorArg> inputs;
  std::vector<TensorArg> outputs;
  std::vector<AttrValue> attrs;
  int64_t fill = 0;  // What the slots past a shape's rank hold.
  bool verbose_logging = false;
  bool stray_input = false;  // As in the runtime, the slot after the last input is not null.
  uint64_t step_limit = 0;   // Blocks of code that it may run. Unlike time, this is the same on any machine.
  uint32_t wait_limit_ms = 0;  // How long it may be blocked.

  template <typename F>
  void fields(F& f) {
    f(op, function, soc, declared_inputs, declared_outputs, inputs, outputs, attrs, fill, verbose_logging,
      stray_input, step_limit, wait_limit_ms);
  }
};

// An address in the host program, or 0.
using CodeAddress = uint64_t;

struct OutputResult {
  bool written = false;
  int32_t dtype = 0;
  uint64_t rank = 0;  // Can exceed the 25 dims that a shape holds.
  std::vector<int64_t> dims;
  CodeAddress rank_writer = 0;  // For a dtype function, what set the dtype.
  std::vector<CodeAddress> dim_writers;

  template <typename F>
  void fields(F& f) {
    f(written, dtype, rank, dims, rank_writer, dim_writers);
  }
};

struct Comparison {
  int64_t left = 0;
  int64_t right = 0;
};

// What the user's code did on the way to its result. Plain data, since it has to outlive a crash.
struct Trace {
  static constexpr uint32_t kComparisons = 8;

  bool exposed_slots = false;   // It may have seen a slot that nothing had set.
  CodeAddress past_rank = 0;    // Its first read past a shape's rank.
  CodeAddress past_inputs = 0;  // Where it asked for the input after the last.
  CodeAddress lost_operand =
      0;                    // Where BroadcastShape overwrote an operand that would have changed its result.
  uint64_t steps = 0;       // Blocks run, with repeats.
  uint64_t attrs_read = 0;  // Bit k: it asked for attribute k, whether or not there is one.
  uint64_t data_read = 0;   // Bit k: it asked for the data of declared input k.
  bool missed_output = false;  // It asked for an output that is not there.
  bool missed_input = false;   // It asked for an input that is not declared or, by flat index, not there.
  bool refusing = false;       // It has begun to log an error; `depth` and `comparisons` stop here.
  uint64_t path = 0;           // A hash of the set of blocks it ran.
  uint32_t depth = 0;          // How many blocks that set has.
  uint32_t comparison_count = 0;
  Comparison comparisons[kComparisons];  // A ring of the last small integers it compared.
};

enum class Ending : uint8_t { kAccepted, kRefused, kCrashed, kHung };

inline constexpr const char* kNullCall = "calls a null function pointer";
inline constexpr const char* kExit = "ends the process";

struct Answer {
  Ending ending = Ending::kAccepted;
  std::vector<OutputResult> outputs;
  std::vector<OutputResult> greatest;  // Of a range function, whose `outputs` are the least.
  std::string message;                 // The first error logged, or what the crash was.
  std::string file;                    // Where the error was logged.
  int32_t line = 0;
  std::vector<CodeAddress> stack;  // Of a crash or hang, innermost first.
  Trace trace;

  template <typename F>
  void fields(F& f) {
    f(ending, outputs, greatest, message, file, line, stack, trace);
  }
};

}  // namespace npuref::cann
