#include "npuref/io/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "npuref/core/error.h"

namespace npuref::io {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& overrides) {
  std::vector<std::string> all = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const auto overrides_it = [&](const std::string& given) { return given.starts_with(name); };
    if (std::none_of(overrides.begin(), overrides.end(), overrides_it)) all.emplace_back(text);
  }
  return all;
}

}  // namespace

pid_t spawn(const std::vector<std::string>& arguments, Streams streams, pid_t group,
            const std::vector<std::string>& environment) {
  if (arguments.empty()) throw Error("cannot start an empty command");
  const std::vector<std::string> variables = environment_with(environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const int source : {streams.input, streams.output, streams.errors}) {
    if (source < 0) posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    if (source >= 0) posix_spawn_file_actions_adddup2(&actions, source, target);
    ++target;
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawnattr_setpgroup(&attributes, group);

  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) throw_errno("cannot start " + arguments[0]);
  return child;
}

Guardian::Guardian(const std::string& script, const std::string& argument) {
  // Nothing is ever written: the read ends when the system closes our end.
  Pipe pipe;
  shell_ = spawn({"/bin/sh", "-c", "trap '' HUP INT TERM; read line; " + script, "npuref-guardian", argument},
                 {.input = pipe.reader.get()}, 0);
  lifeline_ = std::move(pipe.writer);
}

Guardian::~Guardian() {
  kill(shell_, SIGKILL);
  reap(shell_);
}

int reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace npuref::io
