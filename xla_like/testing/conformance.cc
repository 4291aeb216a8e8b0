#include "xla_like/testing/conformance.h"

#include <gtest/gtest.h>

#include <utility>

#include "xla_like/testing/conformance/suite.h"

namespace xla_like::test {
namespace {

class ConformanceTest : public testing::Test {
 public:
  explicit ConformanceTest(std::function<void()> body) : body_(std::move(body)) {}

 private:
  void TestBody() override { body_(); }

  const std::function<void()> body_;
};

}  // namespace

bool RegisterConformanceSuite(const char* name, const std::function<ConformanceOptions()>& options,
                              const char* file, int line) {
  for (const conformance::Case& test : conformance::AllCases()) {
    testing::RegisterTest(name, test.name.c_str(), nullptr, nullptr, file, line, [=] {
      return new ConformanceTest([=] { conformance::Candidate(options()).Take(test); });
    });
  }
  return true;
}

}  // namespace xla_like::test
