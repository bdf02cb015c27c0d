#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace npuref::kernels {

// Addresses to fetch are integers, as they may lie past the end of an array.
inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// A place in a ReadAhead's runs. Inner loops work on a copy, which stays in registers.
class Prefetcher {
 public:
  // Called as kBytes of work are done. Fetches must be spread thinly, as much of a burst is dropped. A loop
  // that outruns memory loses some even so, and does well to ask for each line again a little later.
  template <int kBytes, bool kTwice = false>
  [[gnu::always_inline]] void advance() {
#pragma GCC unroll 8
    for (int offset = 0; offset < kBytes; offset += 64) {
      prefetch(next_ + offset);
      if (kTwice) prefetch(next_ + offset - 3072);
    }
    next_ += kBytes * rate_ / 64;
    if (next_ >= run_->end) [[unlikely]] {
      ++run_;
      next_ = run_->begin;
      if (run_->end == kNoEnd) rate_ = 0;
    }
  }

  bool started_empty() const { return started_empty_; }

 private:
  friend class ReadAhead;

  struct Run {
    std::uintptr_t begin;
    std::uintptr_t end;
  };

  static constexpr std::uintptr_t kNoEnd = UINTPTR_MAX;

  const Run* run_;
  std::uintptr_t next_;
  std::uintptr_t rate_;  // bytes fetched for 64 bytes of work
  bool started_empty_;
};

// Memory to bring into cache while other work is done. It is asked for one run after another, as memory
// serves that order about 40% faster than the interleaved one in which a kernel uses the data.
class ReadAhead {
 public:
  // A run that starts within the one before extends it.
  void add(const void* start, std::int64_t bytes) {
    if (bytes <= 0) return;
    const std::uintptr_t begin = address_of(start);
    if (runs_.empty() || begin < runs_.back().begin || begin > runs_.back().end)
      runs_.push_back({begin, begin});
    const std::uintptr_t end = std::max<std::uintptr_t>(runs_.back().end, begin + bytes);
    bytes_ += static_cast<std::int64_t>(end - runs_.back().end);
    runs_.back().end = end;
  }

  // Spreads the runs over that many bytes of work, or as much of them as that allows. Called once, after
  // add(); the result must not outlive this object.
  Prefetcher start(std::int64_t work) {
    idle_ = {address_of(this), Prefetcher::kNoEnd};
    Prefetcher prefetcher;
    prefetcher.started_empty_ = runs_.empty();
    prefetcher.rate_ = runs_.empty() ? 0 : std::min<std::int64_t>(64 * bytes_ / (work + 1) + 2, 64);
    if (!runs_.empty()) runs_.push_back(idle_);
    prefetcher.run_ = runs_.empty() ? &idle_ : runs_.data();
    prefetcher.next_ = prefetcher.run_->begin;
    return prefetcher;
  }

 private:
  std::vector<Prefetcher::Run> runs_;
  std::int64_t bytes_ = 0;
  Prefetcher::Run idle_{};  // ends the runs, and points at something that is in cache anyway
};

}  // namespace npuref::kernels
