// The messages of protocol.h as lines of text. Both ends are on one machine, so plain data is copied as it
// lies.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace npuref::cann {

// Walks a message; `Derived::bytes` moves each piece in or out, and `Derived::count` each length.
template <typename Derived>
class Walker {
 public:
  template <typename... Fields>
  void operator()(Fields&... fields) {
    (walk(fields), ...);
  }

 private:
  friend Derived;
  Walker() = default;

  Derived& self() { return static_cast<Derived&>(*this); }

  template <typename T>
  void walk(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      self().bytes(&value, sizeof value);
    } else {
      value.fields(*this);
    }
  }

  void walk(std::string& text) {
    self().count(text);
    self().bytes(text.data(), text.size());
  }

  template <typename T>
  void walk(std::vector<T>& list) {
    self().count(list);
    if constexpr (std::is_trivially_copyable_v<T>) {
      self().bytes(list.data(), list.size() * sizeof(T));
    } else {
      for (T& item : list) walk(item);
    }
  }
};

struct Encoder : Walker<Encoder> {
  std::string line;

  // A byte is two letters from 'a' to 'p'.
  void bytes(const void* data, size_t size) {
    const auto* from = static_cast<const unsigned char*>(data);
    line.resize(line.size() + 2 * size);
    char* to = line.data() + line.size() - 2 * size;
    for (size_t i = 0; i < size; ++i) {
      to[2 * i] = static_cast<char>('a' + (from[i] >> 4));
      to[2 * i + 1] = static_cast<char>('a' + (from[i] & 15));
    }
  }
  template <typename List>
  void count(const List& list) {
    const auto size = static_cast<uint32_t>(list.size());
    bytes(&size, sizeof size);
  }
};

struct Decoder : Walker<Decoder> {
  std::string_view rest;

  void need(size_t size) const {
    if (2 * size > rest.size()) throw std::runtime_error("a message between checker and host is cut short");
  }
  void bytes(void* data, size_t size) {
    need(size);
    auto* to = static_cast<unsigned char*>(data);
    const char* from = rest.data();
    for (size_t i = 0; i < size; ++i)
      to[i] = static_cast<unsigned char>((from[2 * i] - 'a') * 16 + (from[2 * i + 1] - 'a'));
    rest.remove_prefix(2 * size);
  }
  template <typename List>
  void count(List& list) {
    uint32_t size = 0;
    bytes(&size, sizeof size);
    need(size);
    list.resize(size);
  }
};

template <typename Message>
std::string encode_line(const Message& message) {
  Encoder encoder;
  encoder(const_cast<Message&>(message));  // One `fields` serves both directions; this one only reads.
  encoder.line.push_back('\n');
  return std::move(encoder.line);
}

template <typename Message>
void decode_line(std::string_view line, Message& message) {
  Decoder decoder;
  decoder.rest = line;
  decoder(message);
}

}  // namespace npuref::cann
