#include "xla_like/core/operation.h"

#include "xla_like/core/signature.h"
#include "xla_like/core/test_support.h"

namespace xla_like {
namespace {

using enum OperationKind;
constexpr ElementType kF32 = ElementType::kF32;

BufferView Floats(int from, int count) {
  static float memory[100];
  return {&memory[from], 4 * count};
}

// As rank 1 of 3.
absl::Status Check(const Operation& operation) { return Validate(operation, 1, 3); }

TEST(Validate, AcceptsOnlyTheInPlaceFormsOfOverlap) {
  XL_EXPECT_OK(Check({kAllReduce, kF32, Floats(0, 4), Floats(0, 4)}));
  XL_EXPECT_OK(Check({kAllGather, kF32, Floats(2, 2), Floats(0, 6)}));
  XL_EXPECT_OK(Check({kReduceScatter, kF32, Floats(0, 6), Floats(2, 2)}));
  EXPECT_TRUE(FailsWith(Check({kAllReduce, kF32, Floats(0, 4), Floats(3, 4)}), {"overlap"}));
  EXPECT_TRUE(FailsWith(Check({kAllGather, kF32, Floats(0, 2), Floats(0, 6)}), {"overlap"}));

  const BufferView sends[] = {Floats(0, 2), Floats(0, 2), Floats(2, 2)};
  BufferView recvs[] = {Floats(4, 2), Floats(6, 2), Floats(2, 2)};
  const Operation exchange = {.kind = kAllToAll, .type = kF32, .sends = sends, .recvs = recvs};
  XL_EXPECT_OK(Check(exchange));
  recvs[0] = Floats(0, 2);
  EXPECT_TRUE(FailsWith(Check(exchange), {"overlap"}));
}

TEST(Validate, NamesWhatIsWrong) {
  const BufferView four = Floats(0, 4), other = Floats(10, 4);
  EXPECT_TRUE(FailsWith(Check({kAllGather, kF32, four, other}), {"16", "3 times"}));
  EXPECT_TRUE(FailsWith(Check({kAllToAll, kF32, four, other}), {"4 elements", "3 ranks"}));
  EXPECT_TRUE(FailsWith(Check({kSend, kF32, {four.data(), 6}}), {"6 bytes", "f32"}));
  EXPECT_TRUE(FailsWith(Check({kSend, kF32, {nullptr, 4}}), {"null"}));
  EXPECT_TRUE(FailsWith(Check({kBroadcast, kF32, four, other, {}, 3}), {"root is rank 3"}));
  EXPECT_TRUE(FailsWith(Check({kAllReduce, ElementType::kC64, four, other, ReductionKind::kMax}),
                        {"max", "c64"}));
  EXPECT_TRUE(
      FailsWith(Check({kAllReduce, kF32, four, other, ReductionKind::kCustom}), {"no function"}));
  const RankId twice[] = {RankId(2), RankId(2)};
  EXPECT_TRUE(FailsWith(Check({kPermute, kF32, four, other, {}, 0, twice}), {"rank 2", "twice"}));
}

TEST(Signature, LongLabelsThatLookAlikeStillDiffer) {
  const std::string edge(30, 'x');
  const Label a(edge + "a" + edge), b(edge + "b" + edge);
  EXPECT_EQ(a.name(), b.name());
  EXPECT_NE(Signature::Of({}, 2, 0, a).Digest(), Signature::Of({}, 2, 0, b).Digest());
}

}  // namespace
}  // namespace xla_like
