// Reads, verifies and prints every module of the conformance corpus.

#include <glob.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "xla_like/hlo/corpus_reasons.h"
#include "xla_like/hlo/passes/pipeline.h"
#include "xla_like/hlo/proto/module_proto.h"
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

TEST(CorpusTest, ValidModulesPrintTheSameAfterBeingProtos) {
  for (const Case& test : CasesIn("[js]*")) {
    SCOPED_TRACE(test.name);
    XL_ASSERT_OK_AND_ASSIGN(const auto module, ParseModule(test.text));
    ModuleHeader& header = module->mutable_header();
    header.replica_count = test.grid.replicas;
    header.num_partitions = test.grid.partitions;
    // A proto has no place for the compiler's options, and the entry repeats its layouts.
    std::erase_if(header.others, [](const auto& item) {
      return item.first.starts_with("allow_spmd_") || item.first == "entry_computation_layout";
    });
    XL_ASSERT_OK_AND_ASSIGN(const std::string bytes, SerializeModule(*module));
    XL_ASSERT_OK_AND_ASSIGN(const auto again, ReadModule(bytes));
    EXPECT_EQ(PrintModule(*again), PrintModule(*module));
  }
}

TEST(CorpusTest, InvalidModulesFailForTheirOwnReason) {
  for (const Case& test : CasesIn("invalid")) {
    EXPECT_TRUE(FailsWith(ParseAndVerify(test.text, test.grid).status(),
                          {"<hlo>:", RefusalReason(test.name)}))
        << test.name;
  }
}

}  // namespace
}  // namespace xla_like
