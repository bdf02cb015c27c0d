#include "npuref/golden/python_golden.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "npuref/core/convert.h"
#include "npuref/core/error.h"
#include "npuref/golden/interpreter.h"
#include "npuref/io/mapped_file.h"

namespace npuref::golden {
namespace {

using nlohmann::json;

// A call is stopped by its CPU time. This is for imports, and for code that sleeps or cannot be interrupted.
constexpr double kSecondsToLoad = 300;
constexpr double kSecondsOfGrace = 30;

std::string to_line(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

template <class Describe>
json describe_slots(const std::vector<Slot>& slots, const Describe& describe) {
  json all = json::array();
  for (const Slot& slot : slots) {
    json members = json::array();
    for (const Array& array : slot.arrays) members.push_back(describe(array));
    all.push_back(members.empty() ? json() : slot.is_list ? members : members[0]);
  }
  return all;
}

// JSON has no infinity or NaN.
json describe_real(double value) { return {{"real", fmt::to_string(value)}}; }

json describe_value(const Setting& setting) {
  if (const auto* real = std::get_if<double>(&setting.value)) return describe_real(*real);
  if (const auto* integer = std::get_if<std::int64_t>(&setting.value)) return *integer;
  if (const auto* flag = std::get_if<bool>(&setting.value)) return *flag;
  if (const auto* text = std::get_if<std::string>(&setting.value)) return *text;
  json list = json::array();
  if (const auto* reals = std::get_if<std::vector<double>>(&setting.value)) {
    for (const double real : *reals) list.push_back(describe_real(real));
    return list;
  }
  const auto& integers = std::get<std::vector<std::int64_t>>(setting.value);
  if (setting.row_lengths.empty()) return integers;
  for (auto row = integers.begin(); const std::int64_t length : setting.row_lengths) {
    list.push_back(std::vector(row, row + length));
    row += length;
  }
  return list;
}

// The keywords that TTK adds to a call.
json describe_context(const Request& request) {
  const auto dtype = [](const Array& array) { return json(array.dtype); };
  const auto format = [](const Array& array) { return json(array.format); };
  const auto shape = [](const Array& array) { return json(array.shape); };
  const auto range = [](const Array& array) { return json::array({array.low, array.high}); };
  return {{"testcase_name", "npuref"},
          {"short_soc_version", request.soc},
          {"full_soc_version", request.soc},
          {"input_dtypes", describe_slots(request.inputs, dtype)},
          {"input_formats", describe_slots(request.inputs, format)},
          {"input_ori_formats", describe_slots(request.inputs, format)},
          {"input_ori_shapes", describe_slots(request.inputs, shape)},
          {"input_ranges", describe_slots(request.inputs, range)},
          {"output_dtypes", describe_slots(request.outputs, dtype)},
          {"output_formats", describe_slots(request.outputs, format)},
          {"output_ori_formats", describe_slots(request.outputs, format)}};
}

json describe_call(const Request& request, const std::filesystem::path& exchange) {
  std::ofstream file;
  if (!exchange.empty()) file.open(exchange, std::ios::binary);
  const auto describe_input = [&](const Array& array) {
    json entry = {{"dtype", array.dtype}, {"shape", array.shape}};
    if (array.data.has_data()) {
      // NumPy holds a 4-bit element in a byte.
      const Tensor data = bit_width(array.data.dtype()) == 4 ? unpack_nibbles(array.data) : array.data;
      entry["offset"] = static_cast<std::int64_t>(file.tellp());
      file.write(data.as<char>().data(), std::ssize(data.bytes()));
    } else if (!array.values.empty()) {
      entry["values"] = array.values;
    } else {
      entry.update({{"low", array.low}, {"high", array.high}});
    }
    return entry;
  };
  json call = {{"inputs", describe_slots(request.inputs, describe_input)},
               {"attributes", json::array()},
               {"extras", describe_context(request)},
               {"make_inputs", request.make_inputs},
               {"only_inputs", request.only_inputs},
               {"exchange", exchange.string()},
               {"seed", request.seed},
               {"seconds", request.seconds}};
  for (const Setting& setting : request.attributes) {
    if (setting.value.index() == 0) continue;
    call["attributes"].push_back(json::array({setting.name, describe_value(setting), setting.is_default}));
  }
  if (!exchange.empty() && !file.flush()) throw Error("cannot write " + exchange.string());
  return call;
}

Array read_array(const json& entry, const io::Bytes& bytes) {
  Array array{.dtype = entry["dtype"], .shape = entry["shape"].get<Shape>()};
  if (entry.contains("values")) array.values = entry["values"].get<std::vector<std::int64_t>>();
  const std::optional<DType> dtype = find_dtype(array.dtype);
  if (!entry.contains("offset") || !dtype) return array;
  const bool nibbles = bit_width(*dtype) == 4;
  array.data = Tensor::allocate(nibbles ? DType::UInt8 : *dtype, array.shape);
  std::ranges::copy(bytes.slice(entry["offset"], array.data.bytes().size()).data,
                    array.data.mutable_bytes().begin());
  if (nibbles) array.data = pack_nibbles(array.data, *dtype);
  return array;
}

Reply read_reply(const json& message, const std::filesystem::path& exchange) {
  Reply reply{.failure = message.value("raised", ""),
              .lines = message.value("lines", std::vector<std::string>()),
              .missing_module = message.value("missing", ""),
              .out_of_time = message.value("slow", false),
              .seconds = message.value("seconds", 0.0)};
  if (!message.contains("outputs")) return reply;
  const io::Bytes bytes = exchange.empty() ? io::Bytes() : io::map_file(exchange.string() + ".reply");
  for (const json& entry : message["outputs"]) {
    reply.outputs.push_back(entry.is_null() ? std::nullopt : std::optional(read_array(entry, bytes)));
  }
  for (const json& entry : message.value("inputs", json::array())) {
    Slot& slot = reply.inputs.emplace_back(Slot{.is_list = entry.is_array()});
    if (entry.is_null()) continue;
    for (const json& member : slot.is_list ? entry : json::array({entry})) {
      if (!member.is_null()) slot.arrays.push_back(read_array(member, bytes));
    }
  }
  return reply;
}

}  // namespace

std::string missing_module_advice(const std::string& module) {
  return fmt::format("{} has no module {}; install it there, or set NPUREF_PYTHON to a Python that has it",
                     python_program(), module);
}

PythonGolden::PythonGolden(std::string load_request) : load_request_(std::move(load_request)) {}

PythonGolden::~PythonGolden() { Interpreter::release(std::move(interpreter_)); }

std::unique_ptr<PythonGolden> PythonGolden::load(const std::string& op, const Sources& sources) {
  if (sources.files.empty()) return nullptr;
  const auto imports_torch = [](const std::filesystem::path& file) {
    return io::map_file(file).text().find("import torch") != std::string_view::npos;
  };
  json request = {{"op", op},
                  {"files", sources.files},
                  {"plain_files", sources.plain_files},
                  {"any_name", sources.any_name},
                  {"preload", {"numpy", "numpy.random", "ml_dtypes"}}};
  if (std::ranges::any_of(sources.files, imports_torch)) request["preload"].push_back("torch");
  std::unique_ptr<PythonGolden> golden(new PythonGolden(to_line(request)));
  return golden->start() ? std::move(golden) : nullptr;
}

bool PythonGolden::start() {
  if (!interpreter_ || !interpreter_->runs()) interpreter_ = Interpreter::acquire();
  const std::optional<std::string> line = interpreter_->ask(load_request_, kSecondsToLoad);
  const json message = json::parse(line.value_or(""), nullptr, false);
  if (!message.is_object()) {
    throw Error(
        fmt::format("{}; NPUREF_PYTHON must name a Python 3.9 or later, and the golden must load in it",
                    line ? python_program() + " does not answer as Python does" : interpreter_->ending()));
  }
  if (const Reply reply = read_reply(message, {}); !reply.failure.empty()) {
    if (!reply.missing_module.empty()) throw Error(missing_module_advice(reply.missing_module));
    throw Error(reply.lines.empty() ? reply.failure
                                    : fmt::format("{}: {}", reply.lines.back(), reply.failure));
  }
  if (!message.contains("file")) return false;
  location_ = fmt::format("{}:{}", message.value("file", ""), message.value("line", 1));
  makes_inputs_ = message["makes_inputs"];
  words_ = message["words"].get<std::vector<std::string>>();
  return true;
}

Reply PythonGolden::call(const Request& request) {
  if (!interpreter_->holds_golden()) {
    has_crashed_ = true;
    start();
  }
  const std::filesystem::path exchange = request.with_data ? interpreter_->exchange_file() : "";
  json message = describe_call(request, exchange);
  // Each crash makes the golden import again, which can take seconds.
  message["imports_are_free"] = !has_crashed_;
  const std::optional<std::string> line =
      interpreter_->ask(to_line(message), 2 * request.seconds + kSecondsOfGrace);
  if (line) return read_reply(json::parse(*line), exchange);
  // Only silence takes the interpreter with it.
  return {.failure = interpreter_->ending(),
          .out_of_time = !interpreter_->runs(),
          .seconds = interpreter_->runs() ? 0 : kSecondsOfGrace};
}

}  // namespace npuref::golden
