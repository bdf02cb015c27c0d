// The host program's main. A worker process answers queries until the user's code kills it; this process
// then answers for it, from a record in shared memory, and forks the next.
#include <execinfo.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>
#include <utility>

#include "host.h"
#include "wire.h"

extern "C" {
__attribute__((weak)) const char* __asan_get_report_description();
__attribute__((weak)) void __ubsan_get_current_report_data(const char** kind, const char** message,
                                                           const char** file, unsigned* line,
                                                           unsigned* column, char** address);
}

namespace npuref::cann {
namespace {

constexpr int kTickMs = 20;
// Steps catch endless loops in the user's code. CPU time is for those in a library, where steps are not
// counted.
constexpr int kCpuTimesWait = 5;
constexpr int kFrames = 40;
constexpr const char* kLoops = "it keeps running";
constexpr const char* kWaits = "it is blocked, as in a deadlock";

struct Record {
  Trace trace;
  std::atomic<bool> in_call = false;
  std::atomic<uint32_t> waits_left = 0;  // Ticks that this call may yet spend blocked.
  Ending ending = Ending::kCrashed;
  char message[320] = {};
  int frame_count = 0;
  void* frames[kFrames] = {};
};

Record* record = nullptr;
int queries = -1;
int answers = -1;
volatile sig_atomic_t ticks_left = 0;

// A block counts once a call: it is new if its stamp is not this call's number.
uint32_t block_stamps[1 << 14];
uint32_t call_number = 0;
uint64_t step_limit = 0;

// Runs before the user's static initializers, so that nothing they print reaches the checker's pipe.
__attribute__((constructor(101))) void take_pipes() {
  queries = dup(STDIN_FILENO);
  answers = dup(STDOUT_FILENO);
  const int nowhere = open("/dev/null", O_RDWR);
  dup2(nowhere, STDIN_FILENO);
  dup2(nowhere, STDOUT_FILENO);
}

// The checker has gone, or is done, when a pipe closes.
size_t bytes_moved(ssize_t result) {
  if (result < 0 && errno == EINTR) return 0;
  if (result <= 0) _exit(0);
  return static_cast<size_t>(result);
}

void send(std::string_view line) {
  while (!line.empty()) line.remove_prefix(bytes_moved(write(answers, line.data(), line.size())));
}

// The checker waits for each answer, so nothing follows a query's newline.
void receive(Query& query) {
  static std::string line;
  static char buffer[1 << 14];
  line.clear();
  while (line.empty() || line.back() != '\n')
    line.append(buffer, bytes_moved(read(queries, buffer, sizeof buffer)));
  decode_line(line, query);
}

[[noreturn]] void die(Ending ending, const char* what, const char* detail = "") {
  ticks_left = 0;
  record->ending = ending;
  std::snprintf(record->message, sizeof record->message, "%s%s", what, detail);
  record->frame_count = backtrace(record->frames, kFrames);
  _exit(1);
}

bool jumped_to_null(const void* context) {
  [[maybe_unused]] const mcontext_t& registers = static_cast<const ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  return registers.gregs[REG_RIP] == 0;
#elif defined(__aarch64__)
  return registers.pc == 0;
#else
  return false;
#endif
}

void on_signal(int number, siginfo_t* info, void* context) {
  if (number == SIGPROF) {
    if (ticks_left == 0) return;
    ticks_left = ticks_left - 1;
    if (ticks_left == 0) die(Ending::kHung, kLoops);
    return;
  }
  if (number == SIGALRM) die(Ending::kHung, kWaits);
  if (failure[0] != '\0') die(Ending::kCrashed, failure);
  if (jumped_to_null(context)) die(Ending::kCrashed, kNullCall);
  const bool near_null = number == SIGSEGV && reinterpret_cast<uintptr_t>(info->si_addr) < 4096;
  die(Ending::kCrashed, near_null ? "null pointer dereference" : strsignal(number));
}

void on_terminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::exception& error) {
    die(Ending::kCrashed, "uncaught exception: ", error.what());
  } catch (...) {
    die(Ending::kCrashed, "uncaught exception");
  }
  die(Ending::kCrashed, "std::terminate");
}

void catch_faults() {
  static char signal_stack[1 << 17];
  stack_t stack = {};
  stack.ss_sp = signal_stack;
  stack.ss_size = sizeof signal_stack;
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF, SIGALRM})
    sigaction(number, &action, nullptr);
  std::set_terminate(on_terminate);
  // CPU time, not wall time: a starved or paused machine must not look like an endless loop.
  const itimerval tick = {{0, kTickMs * 1000}, {0, kTickMs * 1000}};
  setitimer(ITIMER_PROF, &tick, nullptr);
}

[[noreturn]] void work() {
  catch_faults();
  for (Query query;;) {
    receive(query);
    ++call_number;
    step_limit = query.step_limit;
    record->waits_left = query.wait_limit_ms / kTickMs + 1;
    record->in_call = true;
    ticks_left = static_cast<sig_atomic_t>(kCpuTimesWait * record->waits_left);
    const Answer answer = invoke(query);
    ticks_left = 0;
    record->in_call = false;
    send(encode_line(answer));
  }
}

// A process that only lacks a CPU, or waits for its disk, is in another state.
bool is_asleep(pid_t process) {
  char text[256] = {};
  std::snprintf(text, sizeof text, "/proc/%d/stat", process);
  const int file = open(text, O_RDONLY);
  const bool has_text = file >= 0 && read(file, text, sizeof text - 1) > 0;
  close(file);
  return has_text && std::strstr(text, ") S ") != nullptr;
}

// Waits for the worker to end, and ends one that stays blocked in a call.
int supervise(pid_t worker) {
  sigset_t ended;
  sigemptyset(&ended);
  sigaddset(&ended, SIGCHLD);
  sigprocmask(SIG_BLOCK, &ended, nullptr);
  const timespec tick = {0, kTickMs * 1000000L};
  int status = 0;
  bool told = false;
  while (waitpid(worker, &status, WNOHANG) == 0) {
    if (sigtimedwait(&ended, nullptr, &tick) >= 0) continue;
    if (!record->in_call || !is_asleep(worker) || !record->in_call || --record->waits_left > 0) continue;
    // The first signal lets it say where it is.
    record->ending = Ending::kHung;
    std::snprintf(record->message, sizeof record->message, "%s", kWaits);
    record->waits_left = 5;
    kill(worker, std::exchange(told, true) ? SIGKILL : SIGALRM);
  }
  return status;
}

Answer obituary(int status) {
  Answer answer;
  answer.ending = record->ending;
  answer.trace = record->trace;
  answer.message = record->message;
  if (answer.message.empty()) answer.message = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : kExit;
  // A return address is one past its call.
  for (int i = 0; i < record->frame_count; ++i)
    answer.stack.push_back(reinterpret_cast<CodeAddress>(record->frames[i]) - 1);
  return answer;
}

int serve() {
  send(encode_line(catalog()));
  dup2(STDOUT_FILENO, STDERR_FILENO);
  void* shared = mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return 1;
  void* frames[1];
  backtrace(frames, 1);  // The first call loads a library, which a signal handler must not do.
  while (true) {
    record = new (shared) Record;
    trace = &record->trace;
    const pid_t worker = fork();
    if (worker == 0) work();
    if (worker < 0) return 1;
    const int status = supervise(worker);
    if (!record->in_call) return 0;
    send(encode_line(obituary(status)));
  }
}

void note_block(CodeAddress block) {
  if (++trace->steps == step_limit && record->in_call) die(Ending::kHung, kLoops);
  const uint64_t hash = block * 0x9E3779B97F4A7C15U;
  uint32_t& stamp = block_stamps[hash >> 50];
  if (stamp == call_number) return;
  stamp = call_number;
  trace->path += hash ^ hash >> 29;
  if (!trace->refusing) ++trace->depth;
}

void note_comparison(int64_t left, int64_t right) {
  constexpr int64_t kSmall = 1 << 20;  // Leaves out addresses.
  if (trace->refusing || left == right || std::min(left, right) < -kSmall || std::max(left, right) > kSmall)
    return;
  trace->comparisons[trace->comparison_count++ % Trace::kComparisons] = {left, right};
}

}  // namespace
}  // namespace npuref::cann

// The sanitizers' hooks. Stopping before a report is printed makes a crash cost a millisecond.
extern "C" {

const char* __asan_default_options() {
  return "detect_leaks=0:detect_odr_violation=0:symbolize=0:malloc_context_size=0:quarantine_size_mb=1:"
         "max_allocation_size_mb=256:verify_asan_link_order=0:allow_user_segv_handler=1";
}

void __asan_on_error() {
  if (npuref::cann::record == nullptr) return;
  npuref::cann::die(npuref::cann::Ending::kCrashed, "AddressSanitizer: ", __asan_get_report_description());
}

void __ubsan_on_report() {
  if (npuref::cann::record == nullptr) return;
  const char* kind = nullptr;
  const char* message = nullptr;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  npuref::cann::die(npuref::cann::Ending::kCrashed, "UndefinedBehaviorSanitizer: ", message);
}

void __sanitizer_cov_trace_pc() { npuref::cann::note_block(NPUREF_CALLER); }
void __sanitizer_cov_trace_cmp4(int32_t left, int32_t right) { npuref::cann::note_comparison(left, right); }
void __sanitizer_cov_trace_cmp8(int64_t left, int64_t right) { npuref::cann::note_comparison(left, right); }
void __sanitizer_cov_trace_const_cmp4(int32_t left, int32_t right) {
  npuref::cann::note_comparison(left, right);
}
void __sanitizer_cov_trace_const_cmp8(int64_t left, int64_t right) {
  npuref::cann::note_comparison(left, right);
}

// Narrower and floating comparisons are not of dims, but the compiler calls these all the same.
void __sanitizer_cov_trace_cmp1(uint8_t, uint8_t) {}
void __sanitizer_cov_trace_cmp2(uint16_t, uint16_t) {}
void __sanitizer_cov_trace_const_cmp1(uint8_t, uint8_t) {}
void __sanitizer_cov_trace_const_cmp2(uint16_t, uint16_t) {}
void __sanitizer_cov_trace_cmpf(float, float) {}
void __sanitizer_cov_trace_cmpd(double, double) {}
void __sanitizer_cov_trace_switch(uint64_t, const uint64_t*) {}
}

// A handler here would unwind the stack that on_terminate reads the user's line from.
int main() { return npuref::cann::serve(); }  // NOLINT(bugprone-exception-escape)
