// WindowMean is a made-up operator. It cuts one axis of x into windows and takes the mean of each: [8, 100]
// with a window of 10 gives [8, 10]. With keep_tail, a last window that is not full counts too. The optional
// scale has one factor for each element of the axis.
#include "register/op_def_registry.h"

namespace ops {

class WindowMean : public OpDef {
 public:
  explicit WindowMean(const char* name) : OpDef(name) {
    Input("x")
        .ParamType(REQUIRED)
        .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Input("scale")
        .ParamType(OPTIONAL)
        .DataType({ge::DT_FLOAT, ge::DT_FLOAT})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Output("y")
        .ParamType(REQUIRED)
        .DataType({ge::DT_FLOAT16, ge::DT_FLOAT})
        .Format({ge::FORMAT_ND, ge::FORMAT_ND});
    Attr("window").AttrType(REQUIRED).Int();
    Attr("axis").AttrType(OPTIONAL).Int(-1);
    Attr("keep_tail").AttrType(OPTIONAL).Bool(false);
    AICore().AddConfig("ascend950");
  }
};

OP_ADD(WindowMean);

}  // namespace ops
