#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// One function a subcommand. Each returns the exit status, or throws Error for status 2.
namespace npuref::cli {

// Which generated cases to take.
struct Selection {
  std::vector<std::string> operators;  // all, if empty
  std::optional<std::int64_t> cases;
  std::uint64_t seed = 1;
  std::string shard;
  std::string soc;
};

// Where to write a report, beside the terminal; empty for nowhere.
struct ReportFiles {
  std::string json;
  std::string junit;
  std::string html;
};

int ops_command(const std::string& op);

struct InferArguments {
  std::vector<std::string> words;
  std::string soc;
  std::string json;
};
int infer_command(const InferArguments& arguments);

struct RunArguments {
  std::vector<std::string> words;
  std::string output;
  std::string backend = "kernels";
  std::string soc;
};
int run_command(const RunArguments& arguments);

struct PortArguments {
  std::optional<std::string> command;
  bool persistent = false;
  double timeout = 60;
  double shrink_time = 60;
  std::string failures = "npuref-failures";
  std::string criterion = "derived";
  bool large = false;
};

struct ShapeFunctionArguments {
  std::vector<std::string> paths;
  std::vector<std::string> include_dirs;
  std::vector<std::string> hints;
  bool strict = false;
};

struct CheckArguments {
  Selection selection;
  ReportFiles files;
  std::string replay;
  PortArguments port;
  ShapeFunctionArguments infer;
};
int check_command(const CheckArguments& arguments);

struct GenArguments {
  Selection selection;
  std::string directory;
  bool large = false;
  std::string csv;
  bool ttk = false;
};
int gen_command(const GenArguments& arguments);
int gen_csv_command(const GenArguments& arguments);

struct CompareArguments {
  std::vector<std::string> words;
  ReportFiles files;
  std::string criterion = "derived";
  std::string soc;
};
int compare_command(const CompareArguments& arguments);

}  // namespace npuref::cli
