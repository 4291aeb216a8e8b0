// Reductions give the values, and the bits, that the contract on numbers promises.

#include <cmath>
#include <complex>
#include <cstring>
#include <random>

#include "xla_like/core/narrow_float.h"
#include "xla_like/testing/conformance/rank_check.h"
#include "xla_like/testing/conformance/suite.h"

namespace xla_like::test::conformance {
namespace {

// One size for each way that a backend may move a reduction.
constexpr int64_t kCounts[] = {12, 3'000, 120'000};

// Checks that all-reduce and reduce-scatter, of the same value at every position, give `want`.
template <typename T>
absl::Status ExpectReduction(Rank& rank, ElementType type, const Reduction& reduction, T own,
                             T want) {
  for (int64_t count : kCounts) {
    XL_ASSIGN_OR_RETURN(const Buffer buffer, rank.collectives.Allocate(3 * count * sizeof(T)));
    const int64_t bytes = count * sizeof(T);
    std::vector<T> values(2 * count, own);
    XL_RETURN_IF_ERROR(rank.collectives.Copy({values.data(), bytes}, buffer.view(0, bytes)));
    const Future futures[] = {
        rank.communicator->AllReduce(buffer.view(0, bytes), buffer.view(bytes, bytes), type,
                                     reduction),
        rank.communicator->ReduceScatter(
            buffer.view(0, bytes), buffer.view(2 * bytes, bytes / rank.size), type, reduction)};
    XL_RETURN_IF_ERROR(AwaitAll(futures));
    XL_RETURN_IF_ERROR(
        rank.collectives.Copy(buffer.view(bytes, 2 * bytes), BufferView::Of(values)));
    const std::vector<T> wanted(count + count / rank.size, want);
    if (std::memcmp(values.data(), wanted.data(), wanted.size() * sizeof(T)) != 0) {
      return absl::InternalError(absl::StrCat("wrong ", ReductionKindName(reduction.kind()), " of ",
                                              count, " ", ElementTypeName(type)));
    }
  }
  return absl::OkStatus();
}

void NarrowFloatsAreRoundedOnce(const Candidate& backend) {
  backend.ExpectSuccess(3, [](Rank& rank) {
    // Each 1 alone would be rounded away.
    const auto sum = [&]<typename Bits>(ElementType type, double large, Bits) {
      return ExpectReduction<Bits>(rank, type, ReductionKind::kSum,
                                   EncodeNarrowFloat(type, rank.index == 1 ? large : 1),
                                   EncodeNarrowFloat(type, large + 2));
    };
    XL_RETURN_IF_ERROR(sum(ElementType::kBF16, 256, uint16_t{}));
    XL_RETURN_IF_ERROR(sum(ElementType::kF16, 2048, uint16_t{}));
    XL_RETURN_IF_ERROR(sum(ElementType::kF8E4M3FN, 16, uint8_t{}));
    return sum(ElementType::kF8E5M2, 8, uint8_t{});
  });
}

void MinAndMaxKeepNanAndOrderZeros(const Candidate& backend) {
  backend.ExpectSuccess(3, [](Rank& rank) {
    for (int special = 0; special < rank.size; ++special) {
      const bool here = rank.index == special;
      for (ReductionKind kind : {ReductionKind::kMin, ReductionKind::kMax}) {
        const float zero = kind == ReductionKind::kMin ? -0.0f : 0.0f;
        XL_RETURN_IF_ERROR(
            ExpectReduction(rank, ElementType::kF32, kind, here ? zero : -zero, zero));
        XL_RETURN_IF_ERROR(ExpectReduction(rank, ElementType::kF32, kind, here ? NAN : 1.0f, NAN));
      }
    }
    return absl::OkStatus();
  });
}

void OtherTypesAndReductions(const Candidate& backend) {
  backend.ExpectSuccess(4, [](Rank& rank) {
    using enum ElementType;
    using enum ReductionKind;
    const int r = rank.index;
    XL_RETURN_IF_ERROR(ExpectReduction<int8_t>(rank, kS8, kProduct, 5 + r, int8_t(5 * 6 * 7 * 8)));
    XL_RETURN_IF_ERROR(ExpectReduction<int8_t>(rank, kS4, kSum, 1 + r, -6));
    XL_RETURN_IF_ERROR(ExpectReduction<uint16_t>(rank, kU16, kXor, 3 << r, 17));
    XL_RETURN_IF_ERROR(ExpectReduction<int64_t>(rank, kS64, kMin, 1 - r, -2));
    XL_RETURN_IF_ERROR(ExpectReduction<uint8_t>(rank, kPred, kSum, r > 1, 1));
    return ExpectReduction<std::complex<double>>(rank, kC128, kProduct, {1.0, 1.0 * r}, {-10, 0});
  });
}

void CustomReductions(const Candidate& backend) {
  backend.ExpectSuccess(4, [](Rank& rank) {
    const auto add_and_one = [](const void* lhs, const void* rhs, void* out, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        static_cast<int32_t*>(out)[i] =
            static_cast<const int32_t*>(lhs)[i] + static_cast<const int32_t*>(rhs)[i] + 1;
      }
    };
    return ExpectReduction<int32_t>(rank, ElementType::kS32, Reduction(add_and_one, 7),
                                    10 * rank.index, 63);
  });
}

std::vector<float> RandomFloats(int rank, int64_t count) {
  std::minstd_rand random(rank + 1);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random()) / (1 << random() % 24);
  return values;
}

void EveryRankGetsTheSameBitsEachTime(const Candidate& backend) {
  backend.ExpectSuccess(5, [](Rank& rank) {
    for (int64_t count : kCounts) {
      const std::vector<float> own = RandomFloats(rank.index, count);
      std::vector<float> first(count), again(count), on_rank_zero(count);
      for (auto* result : {&first, &again}) {
        XL_RETURN_IF_ERROR(rank.communicator
                               ->AllReduce(BufferView::Of(own), BufferView::Of(*result),
                                           ElementType::kF32, ReductionKind::kSum)
                               .Await());
      }
      XL_RETURN_IF_ERROR(rank.communicator
                             ->Broadcast(BufferView::Of(first), BufferView::Of(on_rank_zero),
                                         ElementType::kF32, RankId(0))
                             .Await());
      RANK_CHECK(first == again && first == on_rank_zero);
    }
    return absl::OkStatus();
  });
}

void ReproducibleMeansRankOrder(const Candidate& backend) {
  Job job = backend.JobOf(5);
  job.reproducible = true;
  backend.ExpectSuccess(job, [](Rank& rank) {
    for (int64_t count : kCounts) {
      std::vector<float> want(count);
      for (int from = 0; from < rank.size; ++from) {
        const std::vector<float> terms = RandomFloats(from, count);
        std::transform(want.begin(), want.end(), terms.begin(), want.begin(), std::plus());
      }
      XL_ASSIGN_OR_RETURN(const Buffer buffer, rank.collectives.Allocate(count * sizeof(float)));
      std::vector<float> plain(count);
      for (const BufferView& view : {buffer.view(), BufferView::Of(plain)}) {
        XL_RETURN_IF_ERROR(
            rank.collectives.Copy(BufferView::Of(RandomFloats(rank.index, count)), view));
        XL_RETURN_IF_ERROR(
            rank.communicator->AllReduce(view, view, ElementType::kF32, ReductionKind::kSum)
                .Await());
        XL_RETURN_IF_ERROR(rank.collectives.Copy(view, BufferView::Of(plain)));
        RANK_CHECK(plain == want);
      }
    }
    return absl::OkStatus();
  });
}

}  // namespace

std::vector<Case> NumberCases() {
  using enum Ability;
  return {
      {"NarrowFloatsAreRoundedOnce", NarrowFloatsAreRoundedOnce, {kAllReductions}},
      {"MinAndMaxKeepNanAndOrderZeros", MinAndMaxKeepNanAndOrderZeros, {kAllReductions}},
      {"OtherTypesAndReductions", OtherTypesAndReductions, {kAllReductions}},
      {"CustomReductions", CustomReductions, {kCustomReductions}},
      {"EveryRankGetsTheSameBitsEachTime", EveryRankGetsTheSameBitsEachTime},
      {"ReproducibleMeansRankOrder", ReproducibleMeansRankOrder, {kReproducible}},
  };
}

}  // namespace xla_like::test::conformance
