#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace npuref::io {

inline constexpr std::size_t kMaxPickleSteps = 4'000'000;

// What a Python pickle describes. Nothing is imported or called: a call stays a node that says so.
class Pickle {
 public:
  struct Node {
    enum class Kind { Other, Integer, String, Sequence, Dict, Global, Call, Persistent };

    Kind kind = Kind::Other;
    std::int64_t integer = 0;
    std::string text;  // a string's, or a global's "module.name"
    // A sequence's; a dict's keys and values in turn; a call's function and arguments; a persistent id.
    // Nodes may be shared, and may form cycles.
    std::vector<const Node*> items;
  };

  // Reads protocols 2 to 5. Throws Error.
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Node& root() const { return *root_; }

 private:
  std::deque<Node> nodes_;
  const Node* root_;
};

}  // namespace npuref::io
