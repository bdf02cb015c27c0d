#pragma once

#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "npuref/io/process.h"
#include "npuref/io/temporary_directory.h"
#include "npuref/io/text.h"

namespace npuref {

// Runs the npuref program in a fresh directory.
class CommandLine : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::current_path(directory_.path()); }
  void TearDown() override { std::filesystem::current_path("/"); }

  // Runs npuref, expects that exit status, and gives what it printed.
  static std::string npuref(int status, std::string_view arguments, const char* program = NPUREF_PROGRAM) {
    std::vector<std::string> words = {program};
    for (const std::string_view word : io::split(arguments, ' ')) words.emplace_back(word);
    const io::Completed completed = io::run_process(words);
    EXPECT_EQ(completed.status.signal, 0) << arguments << "\n" << completed.log;
    EXPECT_EQ(completed.status.code, status) << arguments << "\n" << completed.log;
    return completed.log;
  }

  static std::string contents(const std::filesystem::path& path) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    return text.str();
  }

  static nlohmann::json json(const std::filesystem::path& path) {
    return nlohmann::json::parse(contents(path));
  }

 private:
  io::TemporaryDirectory directory_;
};

}  // namespace npuref
