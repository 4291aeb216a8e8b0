// Reads, verifies and prints every module of the conformance corpus.

#include <glob.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "xla_like/hlo/passes/pipeline.h"
#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

struct Case {
  std::string name;
  std::string text;
  DeviceGrid grid;
};

std::string ReadFile(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

int JsonNumber(const std::string& json, const std::string& key) {
  return std::stoi(json.substr(json.find(':', json.find('"' + key + '"')) + 1));
}

std::vector<Case> CasesIn(const std::string& tiers) {
  const char* corpus = std::getenv("XLA_LIKE_CORPUS");
  std::vector<Case> cases;
  glob_t found = {};
  if (corpus != nullptr) glob((corpus + ("/" + tiers) + "/*").c_str(), 0, nullptr, &found);
  for (const std::string folder : absl::MakeSpan(found.gl_pathv, found.gl_pathc)) {
    const std::string json = ReadFile(folder + "/case.json");
    cases.push_back({folder.substr(folder.rfind('/') + 1),
                     ReadFile(folder + "/module.hlo"),
                     {JsonNumber(json, "replicas"), JsonNumber(json, "partitions")}});
  }
  globfree(&found);
  EXPECT_FALSE(cases.empty()) << "XLA_LIKE_CORPUS names no corpus";
  return cases;
}

TEST(CorpusTest, ValidModulesVerifyAndRoundTrip) {
  for (const Case& test : CasesIn("[js]*")) {
    SCOPED_TRACE(test.name);
    XL_ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(test.text));
    XL_EXPECT_OK(VerifyModule(*module, test.grid));
    EXPECT_TRUE(*InferDeviceGrid(*module) == test.grid);
    const std::string printed = PrintModule(*module);
    XL_ASSERT_OK_AND_ASSIGN(const auto again, ParseModule(printed));
    EXPECT_EQ(PrintModule(*again), printed);
    XL_EXPECT_OK(RunPasses(*module, {test.grid}, {.verify_each_pass = true}));
  }
}

TEST(CorpusTest, InvalidModulesFailForTheirOwnReason) {
  const std::map<std::string, absl::string_view> reasons = {
      {"add_shape_mismatch", "found f32[4] and f32[16]"},
      {"all_gather_dimension_out_of_range", "range of a rank-1 array, found {1}"},
      {"all_gather_wrong_shape", "f32[16] for groups of 4 ranks, found f32[8]"},
      {"all_reduce_wrong_shape", "f32[4], found f32[5]"},
      {"all_to_all_global_ids", "found use_global_device_ids"},
      {"all_to_all_operand_count", "4 ranks of a group, found 2 operands"},
      {"complex_maximum", "(not complex) operands, found c64[]"},
      {"done_without_start", "all-reduce-start, found parameter"},
      {"duplicate_name", "\"y\", which is already defined"},
      {"float_xor", "pred or integer operands, found f32[]"},
      {"global_ids_with_empty_groups", "use_global_device_ids=true, found {}"},
      {"global_ids_without_channel", "a channel_id with use_global_device_ids"},
      {"groups_duplicate_id", "replica 1 twice"},
      {"groups_empty_member", "an empty group"},
      {"groups_global_ids_without_flag", "out of range for 2 replicas"},
      {"groups_missing_id", "replica 2 in no group"},
      {"groups_too_few_ids", "name all 4 replicas"},
      {"groups_uneven_all_gather", "sizes 3 and 1"},
      {"missing_reducer", "the attribute to_apply"},
      {"permute_duplicate_source", "source 0 twice"},
      {"permute_duplicate_target", "target 2 twice"},
      {"permute_out_of_range", "found 4, which is out of range"},
      {"ragged_table_lengths", "s32[4] and s32[3]"},
      {"reduce_scatter_indivisible", "divisible by the 4 ranks"},
      {"start_with_two_dones", "all-gather-done, found 2 users"},
      {"start_without_done", "all-reduce-done, found 0 users"},
      {"truncated_text", "the end of the text"},
      {"undefined_computation", "undefined \"sum\""},
      {"undefined_operand", "undefined \"z\""},
      {"unknown_opcode", "unknown 'all-scatter'"},
  };
  for (const Case& test : CasesIn("invalid")) {
    const auto reason = reasons.find(test.name);
    EXPECT_TRUE(FailsWith(ParseAndVerify(test.text, test.grid).status(),
                          {"<hlo>:", reason != reasons.end() ? reason->second : "expected"}))
        << test.name;
  }
}

}  // namespace
}  // namespace xla_like
