// The stand-in must have CANN's quirks, or it would hide faults and invent others.
#include <gmock/gmock.h>

#include "graph/operator_reg.h"
#include "infershape_broadcast_util.h"
#include "infershape_reduce_util.h"
#include "npuref/cann/host/host.h"
#include "npuref/cann/host/wire.h"
#include "register/op_def_registry.h"
#include "util/bfloat16.h"
#include "util/const_util.h"
#include "util/fp16.h"
#include "util/math_util.h"

namespace ge {

REG_OP(Probe)
    .INPUT(x, "T")
    .OPTIONAL_INPUT(bias, TensorType({IndexNumberType(), DT_BOOL}))
    .DYNAMIC_OUTPUT(y, "T")
    .DATATYPE(T, TensorType({DT_FLOAT, DT_BF16}))
    .ATTR(pads, ListInt, {1, 2})
    .REQUIRED_ATTR(mode, String)
    .OP_END_FACTORY_REG(Probe)

}  // namespace ge

namespace npuref::cann {
namespace {

using namespace Ops::Base;
using gert::Shape;
using testing::ElementsAre;

std::function<void(gert::InferShapeContext*)> probe;

ge::graphStatus call_probe(gert::InferShapeContext* context) {
  probe(context);
  return ge::GRAPH_SUCCESS;
}

IMPL_OP_INFERSHAPE(Probe).InferShape(call_probe).InputsDataDependency({2});
IMPL_OP(Probe).InferOutDataTypeSameWithFirstInput().PrivateAttr("secret", true);

struct Probe : ops::OpDef {
  explicit Probe(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_FLOAT});
    Input("tiling_only").ValueDepend(ops::REQUIRED, ops::DependScope::TILING);
    Input("x").ParamType(ops::DYNAMIC);
    ops::OpAICoreConfig config;
    AICore().AddConfig("first", config.DynamicRankSupportFlag(false));
    config.Input("extra").ParamType(ops::OPTIONAL);
    AICore().AddConfig("second", config).AddConfig("third");
  }
};
OP_ADD(Probe);

// Declared: a required input, an optional one that is absent, and a list of two.
Query probe_query() {
  const std::int32_t axes[] = {-1, 0};
  const std::string data(reinterpret_cast<const char*>(axes), sizeof axes);
  return {.op = "Probe",
          .declared_inputs = 3,
          .declared_outputs = 1,
          .inputs = {{0, ge::DT_BF16, ge::FORMAT_ND, {2, 3, 4}},
                     {2, ge::DT_INT32, ge::FORMAT_ND, {2}, true, data},
                     {2, ge::DT_INT32, ge::FORMAT_ND, {5}}},
          .outputs = {{}},
          .attrs = {{.kind = AttrKind::kBool, .ints = {1}},
                    {.kind = AttrKind::kInt, .ints = {(std::int64_t{1} << 32) + 7}},
                    {.kind = AttrKind::kString, .strings = {"same"}},
                    {.kind = AttrKind::kListListInt, .ints = {1, 2, 3}, .row_lengths = {1, 2}}},
          .fill = 9};
}

Answer with_context(std::function<void(gert::InferShapeContext*)> body) {
  probe = std::move(body);
  return invoke(probe_query());
}

TEST(StandinShape, ChecksIndexesAgainstItsSlotsNotItsRank) {
  Shape shape = {2, 3};
  shape.SetDim(2, 7);
  EXPECT_EQ(shape, Shape({2, 3}));
  EXPECT_EQ(shape.GetDim(2), 7);
  shape.SetDim(4, 8);
  EXPECT_EQ(shape, Shape({2, 3, 7, 0}));
  EXPECT_EQ(shape.GetDim(25), Shape::kInvalidDimValue);
  shape = {5};
  shape.SetDimNum(2);
  EXPECT_EQ(shape, Shape({5, 3}));
}

TEST(StandinShape, TakesThePlainProduct) {
  EXPECT_EQ(Shape().GetShapeSize(), 1);
  EXPECT_EQ(Shape({-1, 4}).GetShapeSize(), -4);
  EXPECT_EQ(Shape({INT64_MAX, 2}).GetShapeSize(), Shape::kInvalidDimValue);
  EXPECT_FALSE(IsUnknownShape({-2}));
}

TEST(StandinHelpers, DivideAsCannDoes) {
  EXPECT_EQ(CeilDiv(33, 32), 2);
  EXPECT_EQ(CeilDiv(-1, 32), 0);
  EXPECT_EQ(CeilDiv(-33, -32), 2);
  EXPECT_EQ(CeilDiv(5, 0), 5);
  EXPECT_EQ(FloorDiv(-7, 2), -3);
  EXPECT_EQ(CeilAlign(5, 0), 0);
  EXPECT_EQ(CeilAlign<std::int64_t>(10, -1), INT64_MAX);
  EXPECT_TRUE(IsFloatEqual(INFINITY, 1.0F));
  EXPECT_EQ(CeilAlign(INT32_MAX, 16), INT32_MAX);
}

TEST(StandinHelpers, Broadcast) {
  const auto joined = [](const Shape& a, const Shape& b) {
    Shape result;
    return BroadcastShape(&a, &b, &result) ? ToString(result) : "refused";
  };
  EXPECT_EQ(joined({5, -1, -1, 1}, {1, 4, -1}), "[5, -1, 4, -1]");
  EXPECT_EQ(joined({3}, {-2}), "[-2]");
  EXPECT_EQ(joined({3}, {4}), "refused");
}

TEST(StandinHelpers, HalfFloatsSurviveTheRoundTrip) {
  for (std::uint32_t bits = 0; bits < 0x7C00; ++bits) {
    ASSERT_EQ(fp16_t(-fp16_t(static_cast<std::uint16_t>(bits)).toFloat()).val, bits | 0x8000);
  }
  EXPECT_EQ(fp16_t(1.5F).val, 0x3E00);
  EXPECT_EQ(fp16_t(INFINITY).val, 0x7BFF);
  EXPECT_EQ(fp16_t(std::uint16_t{0x7C00}).toFloat(), 65536);
  EXPECT_EQ(fp16_t(-2.5F).toInt8(), -2);
  EXPECT_EQ(bfloat16(257.0F).value, 0x4380);
  EXPECT_EQ(bfloat16(259.0F).value, 0x4382);
}

TEST(StandinHelpers, ReduceLooksOnlyAtTheAxesThatItReaches) {
  const Shape x = {4};
  const std::int64_t axes[] = {0, 7};
  Shape y = {9};
  EXPECT_EQ(ReduceDimsWithoutKeepDims(&x, axes, 2, &y), ge::GRAPH_SUCCESS);
  EXPECT_TRUE(y.IsScalar());
  EXPECT_EQ(ReduceDimsWithKeepDims(&x, axes, 2, &y), ge::GRAPH_FAILED);
}

TEST(StandinHelpers, BroadcastOverwritesItsResultFirst) {
  const Answer answer = with_context([](gert::InferShapeContext*) {
    const Shape x = {1, 1};
    Shape y = {3, 4};
    EXPECT_TRUE(BroadcastShape(&x, &y, &y));
    EXPECT_EQ(y, x);
  });
  EXPECT_NE(answer.trace.lost_operand, 0U);
}

TEST(StandinHelpers, ExpandDims) {
  Shape expanded;
  EXPECT_EQ(gert::ExpandDimsType("1001").Expand({3, 4}, expanded), ge::GRAPH_SUCCESS);
  EXPECT_EQ(expanded, Shape({1, 3, 4, 1}));
  EXPECT_EQ(gert::ExpandDimsType("1000").Expand({3, 4}, expanded), ge::GRAPH_FAILED);
}

TEST(StandinHelpers, NameThingsAsCannDoes) {
  using ge::TypeUtils;
  EXPECT_EQ(ToString(ge::DT_BF16), "DT_BFLOAT16");
  EXPECT_EQ(TypeUtils::SerialStringToDataType("DT_BF16"), ge::DT_UNDEFINED);
  EXPECT_EQ(TypeUtils::SerialStringToDataType("DT_FLOAT32"), ge::DT_FLOAT);
  EXPECT_EQ(ToString(static_cast<ge::Format>(ge::GetFormatFromSub(ge::FORMAT_FRACTAL_Z, 3))), "FRACTAL_Z:3");
  EXPECT_EQ(ToString(ge::FORMAT_HASHTABLE_LOOKUP_KEYS), "LOOKUP_KEYS");
  EXPECT_EQ(TypeUtils::DataFormatToFormat("HWCN"), ge::FORMAT_RESERVED);
  EXPECT_STREQ(ge::GetFormatName(ge::FORMAT_FRACTAL_ZZ), "UNKNOWN");
  EXPECT_EQ(ge::GetSizeInBytes(3, ge::DT_INT4), 2);
  EXPECT_EQ(ge::GetSizeInBytes(3, ge::DT_STRING), 48);
  const char* null = nullptr;
  EXPECT_THROW(OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON("op", "x", null), std::logic_error);
}

TEST(StandinContext, CountsSuppliedTensorsOrDeclarations) {
  with_context([](gert::InferShapeContext* context) {
    EXPECT_EQ(*context->GetInputShape(1), Shape({2}));
    EXPECT_EQ(context->GetOptionalInputShape(1), nullptr);
    EXPECT_EQ(*context->GetDynamicInputShape(2, 1), Shape({5}));
    EXPECT_EQ(context->GetInputShape(3), nullptr);
    EXPECT_EQ(context->GetIrInputInstanceInfo(2)->GetInstanceStart(), 1U);
    EXPECT_EQ(context->GetInputTensor(2)->GetData<std::int32_t>(), nullptr);
    int first = 0;
    EXPECT_TRUE(GetConstInt(context, 1, first));
    EXPECT_EQ(first, -1);
    EXPECT_FALSE(GetConstInt(context, 2, first));
    Shape values;
    EXPECT_FALSE(GetValueToShape<std::int32_t>(context->GetInputTensor(2), values));
  });
}

TEST(StandinContext, CastsAttributesUnchecked) {
  with_context([](gert::InferShapeContext* context) {
    const gert::RuntimeAttrs& attrs = *context->GetAttrs();
    EXPECT_EQ(*attrs.GetAttrPointer<std::int32_t>(1), 7);
    EXPECT_STREQ(attrs.GetStr(2), "same");
    EXPECT_EQ(static_cast<const std::int64_t*>(attrs.GetListListInt(3)->Get(1)->GetData())[1], 3);
    EXPECT_EQ(attrs.GetInt(4), nullptr);
  });
}

TEST(StandinContext, NotesWritesAndReadsPastTheRank) {
  const Answer reduced = with_context([](gert::InferShapeContext* context) { InferShape4Reduce(context); });
  EXPECT_THAT(reduced.outputs[0].dims, ElementsAre(1, 3, 1));
  EXPECT_TRUE(reduced.outputs[0].written);
  EXPECT_EQ(reduced.trace.past_rank, 0U);
  const Answer idle = with_context(
      [](gert::InferShapeContext* context) { EXPECT_EQ(context->GetInputShape(0)->GetDim(3), 9); });
  EXPECT_FALSE(idle.outputs[0].written);
  EXPECT_NE(idle.trace.past_rank, 0U);
}

TEST(StandinRegistry, MergesPartsAndSnapshotsConfigs) {
  Catalog copy;
  decode_line(encode_line(catalog()), copy);
  ASSERT_EQ(copy.registrations.size(), 1U);
  EXPECT_TRUE(copy.registrations[0].has_shape_function && copy.registrations[0].has_dtype_function);
  EXPECT_EQ(copy.registrations[0].data_dependencies, 4U);
  EXPECT_EQ(copy.registrations[0].private_attrs.at(0).value.kind, AttrKind::kBool);

  const Definition& prototype = copy.definitions.at(0);
  EXPECT_THAT(prototype.outputs.at(0).dtypes, ElementsAre(ge::DT_FLOAT, ge::DT_BF16));
  EXPECT_THAT(prototype.inputs.at(1).dtypes, ElementsAre(ge::DT_INT32, ge::DT_INT64, ge::DT_BOOL));
  EXPECT_THAT(prototype.attrs.at(0).value.ints, ElementsAre(1, 2));

  const Definition& definition = copy.definitions.at(1);
  ASSERT_EQ(definition.inputs.size(), 2U);
  EXPECT_EQ(definition.inputs[0].presence, Presence::kDynamic);
  EXPECT_FALSE(definition.inputs[1].value_dependent);
  EXPECT_TRUE(definition.chips.at(0).inputs.empty());
  EXPECT_EQ(definition.chips.at(1).inputs.size(), 1U);
  EXPECT_EQ(definition.chips.at(1).dynamic_rank, Support::kOff);
  EXPECT_EQ(definition.chips.at(2).dynamic_rank, Support::kOn);
}

}  // namespace
}  // namespace npuref::cann
