#include "npuref/io/pickle.h"

#include <fmt/format.h>

#include <map>

#include "npuref/io/cursor.h"

namespace npuref::io {
namespace {

using Node = Pickle::Node;
using Kind = Node::Kind;

class Machine {
 public:
  Machine(std::string_view bytes, std::deque<Node>& nodes) : input_(bytes), nodes_(nodes) {}

  const Node* run() {
    for (std::size_t steps = 0; steps < kMaxPickleSteps; ++steps) {
      const auto opcode = static_cast<unsigned char>(input_.number(1));
      if (opcode == '.') return pop();
      if (!read_value(opcode) && !combine(opcode) && !keep_books(opcode)) {
        throw Error(fmt::format("its pickle has opcode {:#04x}, which torch.save does not write", opcode));
      }
    }
    throw Error(fmt::format("its pickle has more than {} steps, the limit", kMaxPickleSteps));
  }

 private:
  bool read_value(unsigned char opcode) {
    switch (opcode) {
      case 'N': push({}); break;
      case 0x88: push({Kind::Integer, 1}); break;
      case 0x89: push({Kind::Integer, 0}); break;
      case 'K': push_integer(input_.number(1)); break;
      case 'M': push_integer(input_.number(2)); break;
      case 'J': push_signed(4); break;
      case 0x8A: push_signed(input_.number(1)); break;
      case 'G': skip(8); break;
      case 'C': skip(input_.number(1)); break;
      case 'B': skip(input_.number(4)); break;
      case 0x8E:
      case 0x96: skip(input_.number(8)); break;
      case 0x8C: push_string(input_.number(1)); break;
      case 'X': push_string(input_.number(4)); break;
      case 'c': push_global(); break;
      case ')':
      case ']':
      case 0x8F: push({Kind::Sequence}); break;
      case '}': push({Kind::Dict}); break;
      default: return false;
    }
    return true;
  }

  bool combine(unsigned char opcode) {
    switch (opcode) {
      case 0x85:
      case 0x86:
      case 0x87: wrap(Kind::Sequence, pop(opcode - 0x84)); break;
      case 't':
      case 0x91: wrap(Kind::Sequence, pop_to_mark()); break;
      case 'a': extend(pop(1)); break;
      case 's': extend(pop(2)); break;
      case 'e':
      case 'u':
      case 0x90: extend(pop_to_mark()); break;
      case 'Q': wrap(Kind::Persistent, pop(1)); break;
      case 'R':
      case 0x81: push_call(pop(2)); break;
      case 'b': pop(); break;  // an object's state
      case 0x93: push_global(pop(2)); break;
      default: return false;
    }
    return true;
  }

  bool keep_books(unsigned char opcode) {
    switch (opcode) {
      case 0x80: input_.take(1); break;  // the protocol
      case 0x95: input_.take(8); break;  // a frame's length
      case '(': marks_.push_back(stack_.size()); break;
      case 'q': remember(input_.number(1)); break;
      case 'r': remember(input_.number(4)); break;
      case 0x94: remember(memo_.size()); break;
      case 'h': recall(input_.number(1)); break;
      case 'j': recall(input_.number(4)); break;
      default: return false;
    }
    return true;
  }

  using Nodes = std::vector<const Node*>;

  [[noreturn]] static void fail() { throw Error("its pickle is damaged"); }

  void push(Node node) { stack_.push_back(&nodes_.emplace_back(std::move(node))); }
  void wrap(Kind kind, Nodes items) { push({.kind = kind, .items = std::move(items)}); }
  void push_integer(std::uint64_t bits) { push({Kind::Integer, static_cast<std::int64_t>(bits)}); }
  void push_string(std::uint64_t size) { push({Kind::String, 0, std::string(input_.take(size))}); }

  void skip(std::uint64_t size) {
    input_.take(size);
    push({});
  }

  void push_signed(std::uint64_t size) {
    if (size > 8) return skip(size);
    if (size == 0) return push_integer(0);
    const std::uint64_t unused = 64 - 8 * size;
    push({Kind::Integer, static_cast<std::int64_t>(input_.number(size) << unused) >> unused});
  }

  std::string_view line() {
    const std::string_view text = input_.take(input_.rest().find('\n'));
    input_.take(1);
    return text;
  }

  void push_global(std::string_view module, std::string_view name) {
    push({Kind::Global, 0, fmt::format("{:.100}.{:.100}", module, name)});
  }
  void push_global(const Nodes& parts) { push_global(parts[0]->text, parts[1]->text); }
  void push_global() {
    const std::string_view module = line();
    push_global(module, line());
  }

  void push_call(Nodes parts) {
    if (parts[0]->text == "collections.OrderedDict") return push({Kind::Dict});
    wrap(Kind::Call, std::move(parts));
  }

  Node* top() const {
    if (stack_.empty()) fail();
    return stack_.back();
  }

  Nodes pop(std::size_t count) {
    if (count > stack_.size()) fail();
    Nodes popped(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  const Node* pop() { return pop(1)[0]; }

  Nodes pop_to_mark() {
    if (marks_.empty()) fail();
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void extend(const Nodes& more) { top()->items.insert(top()->items.end(), more.begin(), more.end()); }
  void remember(std::uint64_t key) { memo_[key] = top(); }

  void recall(std::uint64_t key) {
    if (!memo_.contains(key)) fail();
    stack_.push_back(memo_[key]);
  }

  Cursor input_;
  std::deque<Node>& nodes_;
  std::vector<Node*> stack_;
  std::vector<std::size_t> marks_;
  std::map<std::uint64_t, Node*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes) : root_(Machine(bytes, nodes_).run()) {}

}  // namespace npuref::io
