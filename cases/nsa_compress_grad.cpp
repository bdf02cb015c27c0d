#include "npuref/cases/families.h"

// A case is one of NsaCompress, with a gradient for its output.
namespace npuref::cases::nsa_compress_grad {

Recipes recipes() {
  Recipes all = nsa_compress::recipes();
  const auto windows_of = std::ranges::find(all.plan.quantities, "windows", &Quantity::name)->of;
  all.draw = [windows_of, forward = all.draw](Choices& choices, const Envelope& envelope, Call& call) {
    forward(choices, envelope, call);
    const Tensor& input = call.input("input");
    set_type(call, "outputGrad", input.dtype(),
             {std::get<std::int64_t>(windows_of(call)), input.shape()[1], input.shape()[2]});
  };
  all.fill = [forward = all.fill](Pattern pattern, Random& random, Call& call) {
    forward(pattern, random, call);
    // The input has the extreme magnitudes; products of two would overflow or vanish.
    const bool plain = pattern == Pattern::Huge || pattern == Pattern::Tiny || pattern == Pattern::Codes ||
                       pattern == Pattern::Sparse;
    fill_input(call, "outputGrad",
               [&](std::int64_t) { return draw_value(plain ? Pattern::Normal : pattern, random, {-12, 6}); });
  };
  // inputGrad is as large as the input, so the longest ordinary call is narrow, and stands for that edge too.
  all.plan.ordinary.back() =
      "compressBlockSize=32 compressStride=16 input=bfloat16 sequences=2 input[0]=65600 input[1]=1 "
      "input[2]=16";
  std::erase_if(all.edges, [](const EdgeClass& edge) { return edge.name == "over 65536 tokens"; });
  all.breakers.push_back(retyping("gradient_dtype", "outputGrad", "input"));
  all.breakers.push_back(reshaping("gradient_shape", "outputGrad"));
  return all;
}

}  // namespace npuref::cases::nsa_compress_grad
