#include "xla_like/core/reduction.h"

namespace xla_like {

absl::string_view ReductionKindName(ReductionKind kind) {
  constexpr absl::string_view kNames[] = {"sum", "product", "min", "max",
                                          "and", "or",      "xor", "custom reduction"};
  return kNames[static_cast<int>(kind)];
}

bool IsDefinedOn(ReductionKind kind, ElementType type) {
  switch (kind) {
    case ReductionKind::kMin:
    case ReductionKind::kMax:
      return !IsComplex(type);
    case ReductionKind::kAnd:
    case ReductionKind::kOr:
    case ReductionKind::kXor:
      return IsInteger(type) || type == ElementType::kPred;
    default:
      return true;
  }
}

}  // namespace xla_like
