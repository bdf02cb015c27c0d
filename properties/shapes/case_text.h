#pragma once

#include <string>
#include <string_view>

#include "npuref/io/literal.h"
#include "npuref/properties/shapes/case.h"

// A case as words, for --hint and --replay:
//
//   Pool x=float16[8,3,32,32]/NCHW size=int64[2]:7,7 go.0=[4,8] mode='max' pads=[0,0]
//   x=[?8,3]  x=?[8,3]  size=[2]:?7,7      a hidden dim, rank, or values
//   @expect=float16[8,3],[8]  @outputs=1,0  @soc=ascend950  @valid  @logging
namespace npuref::shape_check {

// With its marks, so that parse_case gives the same case again.
std::string to_replay_text(const Interface& op, const Case& c);

// As the shape function sees it, with -1 and [-2], and without attributes that have their defaults.
std::string to_seen_text(const Interface& op, const Case& c);
std::string to_json(const Interface& op, const Case& c);

// The first word, if it is an operator's name.
std::string_view operator_named_in(std::string_view text);

// An input that is left out is absent if it may be, and else like the first one given. Throws Error.
Case parse_case(const Interface& op, std::string_view text);

// Throws Error if the literal is not of that kind.
AttrValue to_attr_value(AttrKind kind, const io::Literal& literal);

}  // namespace npuref::shape_check
