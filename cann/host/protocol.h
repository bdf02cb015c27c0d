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
  bool scalar = false;

  std::string dtype_follows;  // An input's name, or a prototype's type symbol.

  template <typename F>
  void fields(F& f) {
    f(name, presence, dtypes, formats, free_dtypes, value_dependent, scalar, dtype_follows);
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
  uint64_t data_dependencies = 0;  // Bit k: declared input k.
  std::vector<AttrDecl> private_attrs;

  template <typename F>
  void fields(F& f) {
    f(name, file, line, has_shape_function, has_dtype_function, data_dependencies, private_attrs);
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
  std::vector<int64_t> dims;
  bool constant = false;
  std::string data;

  template <typename F>
  void fields(F& f) {
    f(declaration, dtype, format, dims, constant, data);
  }
};

enum class Function : uint8_t { kShape, kDtype };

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
  uint32_t cpu_limit_ms = 0;

  template <typename F>
  void fields(F& f) {
    f(op, function, soc, declared_inputs, declared_outputs, inputs, outputs, attrs, fill, verbose_logging,
      cpu_limit_ms);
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

  bool exposed_slots = false;  // It may have seen a slot that nothing had set.
  CodeAddress past_rank = 0;   // Its first read past a shape's rank.
  uint64_t attrs_read = 0;     // Bit k: it asked for attribute k, whether or not there is one.
  uint64_t data_read = 0;      // Bit k: it asked for the data of declared input k.
  bool missed_output = false;  // It asked for an output that is not there.
  bool missed_input = false;   // It asked for an input that is not declared or, by flat index, not there.
  bool refusing = false;       // It has begun to log an error; `depth` and `comparisons` stop here.
  uint64_t path = 0;           // A hash of the set of blocks it ran.
  uint32_t depth = 0;          // How many blocks that set has.
  uint32_t comparison_count = 0;
  Comparison comparisons[kComparisons];  // A ring of the last small integers it compared.
};

enum class Ending : uint8_t { kAccepted, kRefused, kCrashed, kHung };

inline constexpr const char* kNullAccess = "null pointer dereference";
inline constexpr const char* kExit = "ends the process";

struct Answer {
  Ending ending = Ending::kAccepted;
  std::vector<OutputResult> outputs;
  std::string message;  // The first error logged, or what the crash was.
  std::string file;     // Where the error was logged.
  int32_t line = 0;
  std::vector<CodeAddress> stack;  // Of a crash or hang, innermost first.
  Trace trace;

  template <typename F>
  void fields(F& f) {
    f(ending, outputs, message, file, line, stack, trace);
  }
};

}  // namespace npuref::cann
