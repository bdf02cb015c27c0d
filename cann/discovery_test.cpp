#include <gmock/gmock.h>

#include "npuref/cann/includes.h"
#include "npuref/cann/source_text.h"
#include "npuref/core/error.h"
#include "npuref/io/output_file.h"
#include "npuref/io/temporary_directory.h"

namespace npuref::cann {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;

TEST(SourceText, SkipsCommentsAndLogMessages) {
  constexpr std::string_view kText = R"(// IMPL_OP(Old)
    /* "dead" 99 */ if (mode == "same" && format == FORMAT_NHWC && rank != 4UL) OP_LOGE(who, "noise", f(7));
    int Helper(int a) const { return Called(a); }
    IMPL_OP_INFERSHAPE( New ).InferShape(f);)";
  Literals literals;
  collect_literals(kText, literals);
  EXPECT_THAT(literals.strings, ElementsAre("same"));
  EXPECT_THAT(literals.integers, ElementsAre(4));
  EXPECT_THAT(literals.formats, ElementsAre("NHWC"));
  EXPECT_THAT(registered_names(kText), ElementsAre("New"));
  EXPECT_TRUE(defines_function(kText, "Helper"));
  EXPECT_FALSE(defines_function(kText, "Called"));
  EXPECT_THAT(function_names("Shape* Far(int); int f() { return Near(p->Get(1)); }").declared,
              ElementsAre("Far"));
  EXPECT_EQ(prototype_in("REG_OP(AB).OP_END_FACTORY_REG(AB) REG_OP(A).OP_END_FACTORY_REG(A) REG_OP(C)", "A"),
            "REG_OP(A).OP_END_FACTORY_REG(A)");
}

class Discovery : public testing::Test {
 protected:
  fs::path put(const fs::path& name, std::string_view text = "") const {
    io::make_directories((root_ / name).parent_path());
    io::write_file(root_ / name, text);
    return root_ / name;
  }

  Source resolve(const fs::path& file) const {
    Repository repository(repository_root(file));
    return resolve_source(file, repository, {});
  }

  io::TemporaryDirectory directory_;
  fs::path root_ = fs::canonical(directory_.path());
};

TEST_F(Discovery, LeavesOutTestsAndBuildOutput) {
  const fs::path wanted = put("math/add/op_host/add_infershape.cpp");
  put("math/add/tests/ut/test_add_infershape.cpp");
  put("out/CMakeCache.txt");
  put("out/copy_infershape.cpp");
  EXPECT_THAT(find_shape_files({root_, wanted}).files, ElementsAre(wanted));
  EXPECT_THROW(find_shape_files({root_ / "missing"}), Error);
  EXPECT_THROW(find_shape_files({put("docs/a.md").parent_path()}), Error);
}

TEST_F(Discovery, FindsHeadersAnywhereAndKeysOnTheirText) {
  put(".git/HEAD");
  put("common/inc/util.h", "\xEF\xBB\xBF#include \"deep/far.h\"\r\n#include \"util.h\"\r\n");
  const fs::path far = put("elsewhere/include/deep/far.h", "int a;");
  const fs::path file =
      put("math/add/op_host/add_infershape.cpp", "#  include <vector>\n#include \"util.h\"");
  const Source before = resolve(file);
  EXPECT_THAT(before.headers, Contains(far));
  EXPECT_THAT(before.include_dirs, Contains(root_ / "elsewhere/include"));
  EXPECT_EQ(resolve(file).key, before.key);
  put(far, "int b;");
  EXPECT_NE(resolve(file).key, before.key);
}

TEST_F(Discovery, FollowsLinksOnceAndReportsThoseThatLeadNowhere) {
  const fs::path own = put("ops/add/op_host/add_infershape.cpp");
  put("elsewhere/mul/op_host/mul_infershape.cpp");
  fs::create_directory_symlink(root_ / "elsewhere/mul", root_ / "ops/mul");
  fs::create_directory_symlink("add", root_ / "ops/a_second_name");
  fs::create_directory_symlink("..", root_ / "ops/add/loop");
  fs::create_directory_symlink("missing", root_ / "ops/gone");
  const ShapeFiles found = find_shape_files({root_ / "ops"});
  EXPECT_THAT(found.files, ElementsAre(own, root_ / "ops/mul/op_host/mul_infershape.cpp"));
  EXPECT_THAT(found.unreadable, ElementsAre(testing::HasSubstr("ops/gone: ")));
}

TEST_F(Discovery, FindsAShapeFunctionInAFileOfAnyName) {
  const fs::path wanted = put("add/op_graph/add_graph.cc", "IMPL_OP(Add)\n  .InferShape(Infer);");
  put("add/op_graph/types.cpp", "IMPL_OP(Add).InferDataType(Types); // not .InferShape(Infer)");
  EXPECT_THAT(find_shape_files({root_}).files, ElementsAre(wanted));
}

}  // namespace
}  // namespace npuref::cann
