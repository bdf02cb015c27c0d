#include "npuref/infer/checker.h"
#include "npuref/infer/inference.h"

// The operands, but for outputGrad, and their rules are NsaCompress's.
namespace npuref::rules::nsa_compress {
Signature signature();
ShapeRules shape_rules();
}  // namespace npuref::rules::nsa_compress

namespace npuref::rules::nsa_compress_grad {
namespace {

void limits(const Call& call, Soc /*soc*/, LimitList& limit) {
  const Tensor& gradient = call.input("outputGrad");
  const std::int64_t block = call.integer("compressBlockSize");
  const std::int64_t stride = call.integer("compressStride");
  limit.multiple_of("compressBlockSize", block, 16);
  limit.multiple_of("compressStride", stride, 16);
  limit.require(stride <= block, "compressStride", stride, "at most compressBlockSize");
  limit.in_range("actSeqLenType", call.integer("actSeqLenType"), 0, 0);
  limit.in_range("M", dim(gradient, 0), 1);
  limit.in_range("N", dim(gradient, 1), 1);
  limit.in_range("D", dim(gradient, 2), 1);
  limit.multiple_of("D", dim(gradient, 2), 16);
}

}  // namespace

Signature signature() {
  Signature signature = nsa_compress::signature();
  signature.name = "NsaCompressGrad";
  signature.summary = "Gives the gradients of NsaCompress's input and weight.";
  signature.inputs.insert(signature.inputs.begin(), {"outputGrad", signature.inputs[0].dtypes, "[M, N, D]"});
  signature.outputs = {{"inputGrad", "as input"}, {"weightGrad", "as weight"}};
  // Here the vendor lists the layout last.
  signature.attributes.push_back(signature.attributes.front());
  signature.attributes.erase(signature.attributes.begin());
  return signature;
}

ShapeRules shape_rules() {
  ShapeRules all = nsa_compress::shape_rules();
  all.rules.push_back({"gradient_dtype", "outputGrad has the dtype of input"});
  all.rules.push_back({"gradient_shape", "outputGrad is [M, N, D], with a row for each window"});
  all.infer = [forward = all.infer](const Call& call, const Checker& check) -> OutputTypes {
    const Tensor& input = call.input("input");
    const Tensor& gradient = call.input("outputGrad");
    const Shape output = forward(call, check)[0].shape;
    check.same_dtype("gradient_dtype", "outputGrad", gradient, "input", input);
    const Shape dims = check.shape("gradient_shape", "outputGrad", gradient, "[M, N, D]", output);
    return {{input.dtype(), {dim(input, 0), dims[1], dims[2]}},
            {input.dtype(), {call.integer("compressBlockSize"), dims[1]}}};
  };
  all.device_limits = limits;
  return all;
}

}  // namespace npuref::rules::nsa_compress_grad
