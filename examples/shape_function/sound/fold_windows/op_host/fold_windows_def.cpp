// FoldWindows is a made-up operator. It slides a window along one axis of x and puts each window's elements
// in a new last dim: [8, 100] with size 10 and step 5 on axis 1 gives [8, 19, 10].
#include "register/op_def_registry.h"

namespace ops {

class FoldWindows : public OpDef {
 public:
  explicit FoldWindows(const char* name) : OpDef(name) {
    Input("x")
        .ParamType(REQUIRED)
        .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Input("size")
        .ParamType(REQUIRED)
        .DataType({ge::DT_INT32, ge::DT_INT64})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND})
        .ValueDepend(OPTIONAL);
    Output("y")
        .ParamType(REQUIRED)
        .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Attr("axis").AttrType(OPTIONAL).Int(-1);
    Attr("step").AttrType(OPTIONAL).Int(1);
    AICore().AddConfig("ascend950");
  }
};

OP_ADD(FoldWindows);

}  // namespace ops
