#include "xla_like/hlo/source_lines.h"

#include "xla_like/core/test_support.h"
#include "xla_like/hlo/parser.h"

namespace xla_like {
namespace {

TEST(SourceLines, ReadsBothFormsOfMetadata) {
  XL_ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(R"(HloModule m

FileNames
1 "main.py"
2 "my dir/caf\303\251.py"

FileLocations
1 {file_name_id=1 function_name_id=1 line=5 end_line=6}
2 {file_name_id=2 function_name_id=1 end_line=8 line=7}

StackFrames
1 {file_location_id=2 parent_frame_id=1}

ENTRY e {
  a = f32[] parameter(0), metadata={op_name="x stack_frame_id=9" stack_frame_id=1}
  b = f32[] negate(a), metadata={source_file="old.py" source_line=3}
  c = f32[] negate(b), metadata={stack_frame_id=9}
  ROOT d = f32[] negate(c)
})",
                                                         "folder/m.hlo"));
  SourceLines lines;
  std::vector<std::string> found;
  for (const HloInstruction* x : module->entry()->instructions()) found.push_back(lines.Of(*x));
  EXPECT_EQ(found, (std::vector<std::string>{"my dir/caf\303\251.py:7, m.hlo:15",
                                             "old.py:3, m.hlo:16", "m.hlo:17", "m.hlo:18"}));
}

}  // namespace
}  // namespace xla_like
