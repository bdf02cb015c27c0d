// The shape helpers of Ops::Base, and the platform query.
#include "host.h"
#include "op_common/op_host/infershape_broadcast_util.h"
#include "op_common/op_host/infershape_elewise_util.h"
#include "op_common/op_host/infershape_reduce_util.h"

#include "op_common/op_host/util/fp16.h"
#include "platform/platform_info.h"
#include "tiling/platform/platform_ascendc.h"

namespace npuref::cann {
namespace {

// Dim `i` of `shape` when it is right-aligned in `rank` dims.
int64_t aligned_dim(const gert::Shape& shape, size_t rank, size_t i) {
  const size_t padding = rank - shape.GetDimNum();
  return i < padding ? 1 : shape.GetDim(i - padding);
}

bool broadcast_into(const gert::Shape& other, gert::Shape& result) {
  if (Ops::Base::IsUnknownRank(other) || Ops::Base::IsUnknownRank(result)) {
    Ops::Base::SetUnknownRank(result);
    return true;
  }
  const size_t rank = std::max(other.GetDimNum(), result.GetDimNum());
  gert::Shape joined;
  for (size_t i = 0; i < rank; ++i) {
    const int64_t x = aligned_dim(result, rank, i);
    const int64_t y = aligned_dim(other, rank, i);
    const bool x_yields = x == 1 || (x == ge::UNKNOWN_DIM && y != 1);
    const bool y_yields = y == 1 || y == ge::UNKNOWN_DIM || y == x;
    OP_CHECK_IF(!x_yields && !y_yields, OP_LOGE("broadcast", "cannot broadcast %ld with %ld", x, y),
                return false);
    joined.AppendDim(x_yields ? y : x);
  }
  result = joined;
  return true;
}

// CANN copies the first operand into the result before it reads the others, one of which may be the result.
bool broadcast(const std::vector<const gert::Shape*>& shapes, gert::Shape& result, CodeAddress caller) {
  if (shapes.empty()) return false;
  const bool aliased = std::count(shapes.begin() + 1, shapes.end(), &result) > 0;
  gert::Shape meant = aliased ? result : gert::Shape();
  result = *shapes[0];
  for (size_t i = 1; i < shapes.size(); ++i) {
    if (!broadcast_into(*shapes[i], result)) return false;
  }
  if (aliased && broadcast_into(result, meant) && meant != result) trace->lost_operand = caller;
  return true;
}

std::string current_soc() { return frame == nullptr ? "" : frame->query.soc; }

}  // namespace

int64_t reduced_dim(int64_t rank, int64_t axis) {
  OP_CHECK_IF(!Ops::Base::CheckAxisBounds(rank, axis), OP_LOGE("reduce", "axis %ld is out of range", axis),
              return -1);
  return axis < 0 ? axis + rank : axis;
}

}  // namespace npuref::cann

namespace Ops::Base {

bool IsUnknownRank(const gert::Shape& shape) {
  return shape.GetDimNum() == 1 && shape.GetDim(0) == ge::UNKNOWN_DIM_NUM;
}

bool IsUnknownShape(const gert::Shape& shape) {
  for (size_t i = 0; i < shape.GetDimNum(); ++i) {
    if (shape[i] == ge::UNKNOWN_DIM) return true;
  }
  return false;
}

void SetUnknownRank(gert::Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

void SetUnknownShape(int64_t rank, gert::Shape& shape) {
  if (rank < 0) return;
  shape.SetDimNum(static_cast<size_t>(rank));
  for (size_t i = 0; i < std::min(shape.GetDimNum(), gert::Shape::kMaxDimNum); ++i)
    shape.SetDim(i, ge::UNKNOWN_DIM);
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 1);
}

bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result) {
  return npuref::cann::broadcast({a, b}, *result, NPUREF_CALLER);
}

bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result) {
  return npuref::cann::broadcast(shapes, *result, NPUREF_CALLER);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
  return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs) {
  std::vector<const gert::Shape*> shapes(inputs);
  for (size_t i = 0; i < inputs; ++i) {
    shapes[i] = context->GetInputShape(i);
    OP_CHECK_NULL_WITH_CONTEXT(context, shapes[i]);
  }
  gert::Shape* output = context->GetOutputShape(0);
  OP_CHECK_NULL_WITH_CONTEXT(context, output);
  return BroadcastShape(shapes, output) ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
  const gert::Shape* x = context->GetInputShape(0);
  const gert::Tensor* axes = context->GetInputTensor(1);
  const bool* keep = context->GetAttrs()->GetBool(0);
  gert::Shape* output = context->GetOutputShape(0);
  OP_CHECK_IF(x == nullptr || axes == nullptr || keep == nullptr || output == nullptr,
              OP_LOGE(context, "a reduction needs data, axes, a keep-dims attribute and an output"),
              return ge::GRAPH_FAILED);
  const auto count = static_cast<int32_t>(axes->GetShapeSize());
  OP_CHECK_IF(count < 0, OP_LOGE(context, "the number of axes is %d", count), return ge::GRAPH_FAILED);
  if (count == 0) return InferShape4Elewise(context);
  if (axes->GetDataType() == ge::DT_INT32) return ReduceDims<int32_t>(x, axes, count, *keep, output);
  if (axes->GetDataType() == ge::DT_INT64) return ReduceDims<int64_t>(x, axes, count, *keep, output);
  OP_LOGE(context, "axes must be int32 or int64");
  return ge::GRAPH_FAILED;
}

float fp16_t::toFloat() const {
  const int exponent = val >> 10 & 31;
  const int fraction = val & 1023;
  const float magnitude =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  return val >> 15 != 0 ? -magnitude : magnitude;
}

uint16_t fp16_t::encode(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value) || std::abs(value) >= 65520) return static_cast<uint16_t>(sign | 0x7BFF);
  const int exponent = std::max(std::ilogb(value), -14);
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent)));
  return static_cast<uint16_t>(sign | (((exponent + 14) << 10) + significand));
}

}  // namespace Ops::Base

namespace fe {

PlatformInfoManager& PlatformInfoManager::Instance() {
  static PlatformInfoManager manager;
  return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& platform,
                                                               OptionalInfo& optional) {
  platform.str_info.short_soc_version = optional.soc_version = npuref::cann::current_soc();
  return ge::GRAPH_SUCCESS;
}

bool PlatFormInfos::GetPlatformRes(const std::string& label, const std::string& key, std::string& value) {
  if (label != "version" || (key != "Short_SoC_version" && key != "SoC_version")) return false;
  value = npuref::cann::current_soc();
  return true;
}

bool PlatFormInfos::GetPlatformResWithLock(const std::string& label, const std::string& key,
                                           std::string& value) {
  return GetPlatformRes(label, key, value);
}

std::string OptionalInfos::GetSocVersion() { return npuref::cann::current_soc(); }

}  // namespace fe

namespace platform_ascendc {

SocVersion PlatformAscendC::GetSocVersion() const {
  const std::string soc = npuref::cann::current_soc();
  if (soc == "Ascend950") return SocVersion::ASCEND950;
  if (soc == "Ascend910B" || soc == "Ascend910_93") return SocVersion::ASCEND910B;
  if (soc == "Ascend310P") return SocVersion::ASCEND310P;
  if (soc == "Ascend310B") return SocVersion::ASCEND310B;
  return soc == "Ascend910" ? SocVersion::ASCEND910 : SocVersion::RESERVED_VERSION;
}

PlatformAscendC* PlatformAscendCManager::GetInstance() {
  static PlatformAscendC platform(nullptr);
  return &platform;
}

}  // namespace platform_ascendc
