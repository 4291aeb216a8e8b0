#include "xla_like/io/case_folder.h"

#include "xla_like/io/test_support.h"

namespace xla_like {
namespace {

using Paths = std::vector<std::string>;

TEST(CaseFolderTest, ReadsSettingsAsWindowsSavesThem) {
  const ScratchFolder folder;
  folder.Write(
      "case.json",
      "\xEF\xBB\xBF{\"replicas\": 2,\r\n\t\"partitions\": 3, \"rtol\": 1e-3, \"x\": []}\r\n");
  XL_ASSERT_OK_AND_ASSIGN(const CaseSettings settings, ReadCaseSettings(folder.Path()));
  EXPECT_EQ(settings.replicas, 2);
  EXPECT_EQ(settings.partitions, 3);
  EXPECT_EQ(settings.tolerance.relative, 1e-3);
  EXPECT_EQ(settings.tolerance.absolute, 0);
  EXPECT_FALSE(settings.expects_error);
}

TEST(CaseFolderTest, RefusesBadSettings) {
  const ScratchFolder folder;
  for (const auto& [text, reason] : {
           std::pair{R"({"replicas": 2})", "\"partitions\" must be a whole number"},
           {R"({"replicas": 1.5, "partitions": 1})", "\"replicas\" must be a whole number"},
           {R"({"replicas": 1, "partitions": 1, "error": "no"})", "must be true or false"},
           {R"({"replicas": 99999, "partitions": 99999})", "over the limit"},
           {"[]", "expected an object"},
           {"{\n  replicas", "line 2"},
       }) {
    folder.Write("case.json", text);
    EXPECT_TRUE(FailsWith(ReadCaseSettings(folder.Path()).status(), {"case.json: ", reason}));
  }
}

TEST(CaseFolderTest, FindsCasesAtAnyDepth) {
  const ScratchFolder folder;
  for (const char* name : {"b/c/case.json", "b/c/module.hlo", "a/module.hlo", "d/notes.txt"}) {
    folder.Write(name, "");
  }
  EXPECT_EQ(FindCases(folder.Path()).value(), (Paths{folder.Path("a"), folder.Path("b/c")}));
  EXPECT_EQ(FindCases(folder.Path("a/")).value(), Paths{folder.Path("a")});
  EXPECT_TRUE(FailsWith(FindCases(folder.Path("e")).status(), {"No such file"}));
}

TEST(CaseFolderTest, ListsOnlyItsOwnArrays) {
  const ScratchFolder folder;
  for (const char* name :
       {"out0.npy", "out12.npy", "out07.npy", "out3.npy.bak", "output.npy", "5"}) {
    folder.Write(name, "");
  }
  EXPECT_EQ(ArraysFrom(folder.Path(), kResultStem, 1), Paths{folder.Path("out12.npy")});
  EXPECT_TRUE(FailsWith(OpenArrays(folder.Path(), kResultStem, {}, 1).status(),
                        {"out0.npy is one too many", "0 results"}));
}

}  // namespace
}  // namespace xla_like
