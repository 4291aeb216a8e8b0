#include "xla_like/core/signature.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"

namespace xla_like {
namespace {

static_assert(std::has_unique_object_representations_v<Signature>);

// Unlike the library hashes, this is the same in every process. It is a bijection in each argument,
// so signatures that differ in one word never collide.
uint64_t Mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9e3779b97f4a7c15;
  return state ^ (state >> 29);
}

class SourceTable {
 public:
  // Never destroyed, as background threads read it until the process ends.
  static SourceTable& Get() {
    static auto* const kTable = new SourceTable;
    return *kTable;
  }

  uint32_t Add(absl::string_view source) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = places_.emplace(source, sources_.size() + 1);
    if (is_new) sources_.push_back(&entry->first);
    return entry->second;
  }

  std::string At(uint32_t place) {
    const std::lock_guard lock(mutex_);
    return place <= sources_.size() ? *sources_[place - 1] : "";
  }

 private:
  std::mutex mutex_;
  std::map<std::string, uint32_t> places_;
  std::vector<const std::string*> sources_;
};

}  // namespace

Label::Label(absl::string_view name, absl::string_view source)
    : source_(source.empty() ? 0 : SourceTable::Get().Add(source)) {
  for (char c : name) hash_ = Mix(hash_ + 1, static_cast<unsigned char>(c));
  std::string shown(name);
  if (shown.size() > name_.size()) {
    constexpr absl::string_view kGap = "..";
    const size_t half = (name_.size() - kGap.size()) / 2;
    shown = absl::StrCat(name.substr(0, half), kGap, name.substr(name.size() - half));
  }
  std::copy(shown.begin(), shown.end(), name_.begin());
}

absl::string_view Label::name() const {
  return {name_.data(), strnlen(name_.data(), name_.size())};
}

std::string Label::source() const { return source_ == 0 ? "" : SourceTable::Get().At(source_); }

Signature Signature::Of(const Operation& operation, int num_ranks, uint64_t sequence,
                        const Label& label) {
  Signature signature = {.sequence = sequence,
                         .unit_bytes = operation.UnitBytes(num_ranks),
                         .kind = operation.kind,
                         .label = label};
  if (operation.kind != OperationKind::kBarrier) signature.type = operation.type;
  if (IsRooted(operation.kind)) signature.root = operation.peer;
  if (Reduces(operation.kind)) {
    signature.reduction = operation.reduction.kind();
    signature.detail = operation.reduction.fingerprint();
  } else if (operation.kind == OperationKind::kRaggedAllToAll) {
    signature.detail = operation.ragged.send_sizes.size();
  } else if (IsPointToPoint(operation.kind)) {
    signature.detail = operation.structure;
  }
  return signature;
}

uint64_t Signature::Digest() const {
  const bool pairwise = IsPointToPoint(kind);
  const uint64_t small_fields = uint64_t{static_cast<uint32_t>(root)} << 32 |
                                static_cast<uint64_t>(pairwise ? OperationKind::kSend : kind)
                                    << 16 |
                                static_cast<uint64_t>(type) << 8 | static_cast<uint64_t>(reduction);
  // A tree and not a chain, as this is on the path of every call.
  return Mix(Mix(Mix(1, sequence), unit_bytes) + Mix(2, small_fields),
             Mix(Mix(3, detail), pairwise ? 0 : label.hash()));
}

std::string Signature::ToString() const {
  // A peer's bytes may hold anything, and these index tables.
  if (kind > OperationKind::kRecv || static_cast<size_t>(type) >= kElementTypes.size() ||
      reduction > ReductionKind::kCustom) {
    return absl::StrCat("an unknown operation #", sequence);
  }
  std::string text = absl::StrCat(OperationKindName(kind), " #", sequence);
  if (kind != OperationKind::kBarrier) {
    absl::StrAppend(&text, " (");
    if (Reduces(kind)) {
      absl::StrAppend(&text, ReductionKindName(reduction));
      if (reduction == ReductionKind::kCustom) absl::StrAppend(&text, " ", absl::Hex(detail));
      absl::StrAppend(&text, " of ");
    }
    absl::StrAppend(&text, unit_bytes / ByteWidth(type), " ", ElementTypeName(type));
    if (kind == OperationKind::kRaggedAllToAll) {
      absl::StrAppend(&text, " a row, ", detail, " slices");
    } else if (kind == OperationKind::kReduceScatter || kind == OperationKind::kAllGather ||
               kind == OperationKind::kAllToAll) {
      absl::StrAppend(&text, " a rank");
    }
    if (IsRooted(kind)) absl::StrAppend(&text, ", root ", root);
    if (IsPointToPoint(kind) && detail != 0) {
      absl::StrAppend(&text, ", a tuple with shapes of hash ", absl::Hex(detail));
    }
    absl::StrAppend(&text, ")");
  }
  if (!label.name().empty()) absl::StrAppend(&text, " at ", label.name());
  return text;
}

absl::Status MismatchError(const CliqueKey& clique, int rank_a, const Signature& a, int rank_b,
                           const Signature& b) {
  if (rank_b < rank_a) return MismatchError(clique, rank_b, b, rank_a, a);
  return absl::FailedPreconditionError(absl::StrCat(
      "ranks of clique ", clique.ToString(), " disagree: ", clique.DescribeRank(rank_a), " issued ",
      a.ToString(), ", but ", clique.DescribeRank(rank_b), " issued ", b.ToString()));
}

absl::Status PermuteMismatchError(const CliqueKey& clique, int sender, int receiver,
                                  bool sender_sends) {
  return absl::FailedPreconditionError(absl::StrCat(
      "ranks of clique ", clique.ToString(),
      " disagree on a permute: ", clique.DescribeRank(sender),
      sender_sends ? " sends" : " does not send", " to ", clique.DescribeRank(receiver), ", which ",
      sender_sends ? "does not name" : "names", " it as its source"));
}

}  // namespace xla_like
