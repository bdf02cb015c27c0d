#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// What can be told from C++ source without compiling it. The answers steer discovery and search; no
// error rests on them.
namespace npuref::cann {

std::string read_source(const std::filesystem::path& path);

struct IncludeDirective {
  std::string name;  // empty if a macro gives it
  bool quoted = false;
};

// Every #include, whatever condition it stands under.
std::vector<IncludeDirective> include_directives(std::string_view text);

// The operators named in IMPL_OP and IMPL_OP_INFERSHAPE.
std::vector<std::string> registered_names(std::string_view text);

// Whether it hands a function to InferShape or SetInferShape.
bool registers_shape_function(std::string_view text);

// From REG_OP(op) to its end; empty if there is none.
std::string_view prototype_in(std::string_view text, std::string_view op);

bool mentions(std::string_view text, std::string_view identifier);

// By unqualified name.
struct FunctionNames {
  std::set<std::string> declared;  // without a body
  std::set<std::string> defined;
};

FunctionNames function_names(std::string_view text);

// Whether a function of that unqualified name has its body here.
bool defines_function(std::string_view text, std::string_view name);

// The sentences of a prototype's comment that limit an operand, such as "Now only supports false", in lower
// case and by the operand's name.
using Restrictions = std::multimap<std::string, std::string>;
Restrictions restrictions_in(std::string_view text);

// Values that the code may compare its input with, each once. Log messages are left out.
struct Literals {
  std::vector<std::int64_t> integers;
  std::vector<std::string> strings;
  std::vector<std::string> formats;  // "NCHW" for FORMAT_NCHW
};

void collect_literals(std::string_view text, Literals& literals);

}  // namespace npuref::cann
