#include "npuref/core/call.h"

#include <gmock/gmock.h>

#include "npuref/core/error.h"
#include "npuref/core/operator.h"

namespace npuref {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

const Operator kToy{
    {.name = "Toy",
     .inputs = {{.name = "go", .arity = Arity::List, .alias = "localOut"}, {.name = "actSeqLen"}},
     .attributes = {{"dst_type", AttributeType::DType, 40}, {"eps", AttributeType::Float, 0.5F}}}};

Tensor of_length(std::int64_t length) { return Tensor::placeholder(DType::Float16, {length}); }

TEST(Call, OrdersListMembersByNumber) {
  NamedTensors tensors;
  for (int i = 11; i >= 0; --i) tensors.push_back({"local_out." + std::to_string(i), of_length(i)});
  Call call(kToy);
  call.bind_inputs(tensors);
  for (int i = 0; i < 12; ++i) EXPECT_EQ(call.list("go")[i].shape(), Shape{i});
}

TEST(Call, NamesWhatIsWrongWithAName) {
  const auto binding = [](const std::string& first, const std::string& second) {
    return [=] { Call(kToy).bind_inputs({{first, of_length(1)}, {second, of_length(1)}}); };
  };
  EXPECT_THAT(binding("go.0", "go.2"), ThrowsMessage<InvalidInput>(HasSubstr("go.1 is not")));
  EXPECT_THAT(binding("go.0", "go"), ThrowsMessage<Error>(HasSubstr("go.0, go.1")));
  EXPECT_THAT(binding("go.0", "go.99999999999999999999"), ThrowsMessage<Error>(HasSubstr("up to go.65535")));
  EXPECT_THAT(binding("act_seq_len", "actSeqLen"), ThrowsMessage<Error>(HasSubstr("twice")));
  EXPECT_THAT(binding("go.0", "og"),
              ThrowsMessage<Error>(HasSubstr("no input 'og'; the inputs are go, act")));
}

TEST(Call, CoercesAttributesWithoutLoss) {
  Call call(kToy);
  call.set_attribute("dstType", "e4m3").set_attribute("eps", 2);
  EXPECT_THAT(to_arguments(call), testing::ElementsAre("dst_type=36", "eps=2"));
  EXPECT_THROW(call.set_attribute("dst_type", 1.5F), Error);
  EXPECT_THROW(call.set_attribute("dst_type", "float9"), Error);
  EXPECT_THROW(call.set_attribute("eps", "small"), Error);
}

}  // namespace
}  // namespace npuref
