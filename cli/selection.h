#pragma once

#include <span>

#include "npuref/cases/choices.h"
#include "npuref/cli/command.h"

// The options that several commands share, and what their words stand for.
namespace npuref::cli {

inline constexpr const char* kValueHelp = R"(NAME=VALUE is one of:
  axis=-1  dst_type=float8_e4m3fn     an attribute
  x=bf16[8,-1,7168]                   a type alone (-1: unknown dim; [-2]: unknown rank)
  actSeqLenOptional=int64[2]:48,96    a small tensor
  x=@x.npy  x=bf16[8,64]@x.bin        a file, or raw bytes with their type
List members are go.0, go.1, ...)";

Option threads_option();
Option soc_option(std::string& soc, const std::string& purpose);

// Which generated cases to take.
struct Selection {
  std::vector<std::string> operators;  // all, if empty
  std::optional<std::int64_t> cases;
  std::uint64_t seed = 1;
  std::string shard;
  std::string soc;
  std::vector<std::string> only;  // the conditions of a cases::Domain
  bool huge = false;
};
Options selection_options(Selection& selection, const std::string& default_cases);

// --only and --huge, which mean nothing without one of `needed`, if there are any.
Options domain_options(Selection& selection, const std::vector<std::string>& needed = {});

// Those named; or all that the named chip has. Throws Error if it lacks a named one.
std::vector<const Operator*> selected_operators(const Program& program, const Selection& selection);

// The named chip, else the operator's first.
Soc selected_chip(const Selection& selection, const Operator& op);

cases::Shard selected_shard(const Selection& selection);

// An operator's name or a case file, then NAME=VALUE words. `soc`, unless empty, replaces the case's chip.
Call call_from(const Program& program, std::span<const std::string> words, const std::string& soc);

}  // namespace npuref::cli
