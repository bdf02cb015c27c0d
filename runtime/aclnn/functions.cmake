# Each entry gives a header, aclnnop/aclnn_NAME.h, and its two functions. The parameters are spelt as in CANN's
# header. The rest follows from the operator's signature:
# - Tensors, lists and arrays are its inputs and then its outputs, in order.
# - Other parameters are its attributes, by name. Attributes that are not listed keep their defaults, except that
#   out_flag says whether the last output is given.
# An output must be given, unless one of these words follows it:
#   IFF_PRODUCED         it must be given if the call produces it, and must be null otherwise
#   IFF_PRODUCED_OR_ONE  the same, but a tensor of shape [1] counts as null
#   IF_PRODUCED          it is ignored if the call does not produce it, or produces it empty

npuref_aclnn_function(AttentionUpdate "const aclTensorList* lse, const aclTensorList* localOut, int64_t updateType,
  aclTensor* out, aclTensor* lseOut IFF_PRODUCED")

npuref_aclnn_function(AttentionWorkerCombine "const aclTensor* scheduleContext, const aclTensor* expertScales,
  const aclTensor* layerId, int64_t hiddenSize, int64_t tokenDtype, int64_t needSchedule, const aclTensor* y,
  const aclTensor* nextLayerId")

set(first "const aclTensor* x, int64_t axis, char* roundModeOptional, int64_t dstType, int64_t blocksize,
  int64_t scaleAlg")
set(last "const aclTensor* yOut, const aclTensor* mxscaleOut")
npuref_aclnn_function(DynamicMxQuant "${first}, ${last}")
npuref_aclnn_function(DynamicMxQuantV2 "${first}, double dstTypeMax, ${last}")
npuref_aclnn_function(DynamicMxQuantV3 "${first}, double dstTypeMax, double maxLowBound, ${last}")

set(first "const aclTensor* x, const aclTensor* phi, const aclTensor* alpha, const aclTensor* bias,
  const aclTensor* gammaOptional, double normEps, double hcEps")
set(last "aclTensor* hIn, aclTensor* hPost, aclTensor* hRes IF_PRODUCED, aclTensor* invRmsOptional IFF_PRODUCED,
  aclTensor* hMixOptional IFF_PRODUCED, aclTensor* hPreOptional IFF_PRODUCED")
npuref_aclnn_function(MhcPre "${first}, ${last}")
npuref_aclnn_function(MhcPreV2 "${first}, int64_t opImplMode, ${last}")

npuref_aclnn_function(NsaCompress "const aclTensor* input, const aclTensor* weight,
  const aclIntArray* actSeqLenOptional, char* layoutOptional, int64_t compressBlockSize, int64_t compressStride,
  int64_t actSeqLenType, aclTensor* output")

npuref_aclnn_function(AntiMxQuant "const aclTensor* x, const aclTensor* mxscale, int64_t axis, int64_t dstType,
  const aclTensor* y")

npuref_aclnn_function(MhcPost "const aclTensor* x, const aclTensor* hRes, const aclTensor* hOut,
  const aclTensor* hPost, aclTensor* out")

set(first "const aclTensor* x, const aclTensor* phi, const aclTensor* alpha, const aclTensor* gradHIn,
  const aclTensor* gradHPost, const aclTensor* gradHRes, const aclTensor* invRms, const aclTensor* hMix,
  const aclTensor* hPre, const aclTensor* hPost, const aclTensor* gamma, const aclTensor* gradXPostOptional,
  float hcEps")
set(last "const aclTensor* gradX, const aclTensor* gradPhi, const aclTensor* gradAlpha, const aclTensor* gradBias,
  const aclTensor* gradGamma IF_PRODUCED")
npuref_aclnn_function(MhcPreBackward "${first}, ${last}")
npuref_aclnn_function(MhcPreBackwardV2 "${first}, int64_t opImplMode, ${last}")

npuref_aclnn_function(MhcSinkhorn "const aclTensor* x, float eps, int64_t numIters, aclTensor* output,
  aclTensor* normOut IFF_PRODUCED_OR_ONE, aclTensor* sumOut IFF_PRODUCED_OR_ONE")

npuref_aclnn_function(NsaCompressGrad "const aclTensor* outputGrad, const aclTensor* input, const aclTensor* weight,
  const aclIntArray* actSeqLenOptional, int64_t compressBlockSize, int64_t compressStride, int64_t actSeqLenType,
  char* layoutOptional, const aclTensor* inputGradOut, const aclTensor* weightGradOut")

npuref_aclnn_function(RmsNormDynamicMxQuant "const aclTensor* x, const aclTensor* gamma, const aclTensor* beta,
  double epsilon, int64_t scaleAlg, char* roundMode, int64_t dstType, bool outputRstd, aclTensor* yOut,
  aclTensor* mxscaleOut, aclTensor* rstdOut IF_PRODUCED")
