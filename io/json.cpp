#include "npuref/io/json.h"

#include <fmt/format.h>

#include <set>

#include "npuref/io/text.h"

namespace npuref::io {
namespace {

using nlohmann::json;

constexpr std::size_t kLongestList = 1000;
constexpr std::size_t kMostKeys = 140'000;  // two tensor lists of the longest kind, and some more

// Builds nothing, so that hostile text is refused before it takes memory.
class StructureCheck final : public nlohmann::json_sax<json> {
 public:
  explicit StructureCheck(std::size_t max_depth) : max_depth_(max_depth) {}

  bool null() override { return count_value(); }
  bool boolean(bool) override { return count_value(); }
  bool number_integer(number_integer_t) override { return count_value(); }
  bool number_unsigned(number_unsigned_t) override { return count_value(); }
  bool number_float(number_float_t, const string_t&) override { return count_value(); }
  bool string(string_t&) override { return count_value(); }
  bool binary(binary_t&) override { return count_value(); }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    values_in_a_row_ = 0;
    if (!keys_.back().insert(name).second) throw Error(fmt::format("{} appears twice", excerpt(name)));
    if (keys_.back().size() > kMostKeys) throw Error(fmt::format("it has more than {} entries", kMostKeys));
    return true;
  }
  bool parse_error(std::size_t position, const std::string& token, const json::exception&) override {
    throw Error(fmt::format("it is not JSON: byte {} is at or after {}", position, excerpt(token)));
  }

 private:
  bool count_value() {
    if (++values_in_a_row_ > kLongestList)
      throw Error(fmt::format("a list has more than {} values", kLongestList));
    return true;
  }
  bool enter() {
    count_value();
    if (keys_.size() == max_depth_) throw Error(fmt::format("it nests more than {} deep", max_depth_));
    keys_.emplace_back();
    return true;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::size_t max_depth_;
  std::size_t values_in_a_row_ = 0;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

json parse_json_object(std::string_view text, std::size_t max_depth) {
  if (!trim(text).starts_with('{')) throw Error(fmt::format("{} is not a JSON object", excerpt(text)));
  StructureCheck check(max_depth);
  json::sax_parse(text, static_cast<nlohmann::json_sax<json>*>(&check));
  return json::parse(text);
}

std::string to_json_text(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace npuref::io
