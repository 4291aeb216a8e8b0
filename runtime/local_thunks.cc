#include "xla_like/runtime/local_thunks.h"

#include <utility>

#include "xla_like/runtime/rank_context.h"

namespace xla_like::runtime {
namespace {

std::unique_ptr<Kernel> LoadKernel(const ThunkSite& site, const Kernel& kernel) {
  Stream* stream = site.rank.stream.get();
  if (stream == nullptr || !stream->status().ok()) return nullptr;
  absl::StatusOr<std::unique_ptr<Kernel>> loaded = kernel.Load(*stream);
  if (loaded.ok()) return *std::move(loaded);
  stream->Update(ErrorAt(*site.step.instruction, loaded.status()));
  return nullptr;
}

class KernelThunk final : public Thunk {
 public:
  KernelThunk(const ThunkSite& site, const Kernel& kernel)
      : rank_(site.rank),
        loaded_(LoadKernel(site, kernel)),
        kernel_(loaded_ ? *loaded_ : kernel),
        num_operands_(static_cast<int32_t>(site.step.reads.size())),
        has_scratch_(!site.step.scratch.empty()) {
    for (const ValueIds* ids : {&site.step.reads, &site.step.writes, &site.step.scratch}) {
      for (ValueId id : *ids) addresses_.push_back(site.AddressOf(id));
    }
    if (rank_.kernel_pointers.size() < addresses_.size()) {
      rank_.kernel_pointers.resize(addresses_.size());
    }
  }

  Future Execute() override {
    std::byte** const pointers = rank_.kernel_pointers.data();
    std::byte** end = pointers;
    for (const Address& address : addresses_) *end++ = address.data();
    kernel_.Run({pointers, pointers + num_operands_, has_scratch_ ? end[-1] : nullptr,
                 rank_.workers.get()});
    return {};
  }

 private:
  RankContext& rank_;
  const std::unique_ptr<Kernel> loaded_;
  const Kernel& kernel_;
  const int32_t num_operands_;
  const bool has_scratch_;
  absl::InlinedVector<Address, 4> addresses_;
};

class CopyThunk final : public Thunk {
 public:
  CopyThunk(const ThunkSite& site, const CopyAction& action) : rank_(site.rank) {
    for (const CopyAction::Move& move : action.moves) {
      moves_.emplace_back(site.ViewOf(move.from), site.ViewOf(move.to));
    }
  }

  Future Execute() override {
    for (const auto& [from, to] : moves_) {
      const int64_t bytes = from.pattern->bytes();
      if (from.pattern->contiguous() && to.pattern->contiguous()) {
        rank_.CopyWhole(from.address.data(), to.address.data(), bytes);
      } else if (rank_.stream) {
        rank_.stream->Copy(from.Bind(), to.Bind());
      } else {
        CopyBytes(from.Bind(), 0, to.Bind(), 0, bytes);
      }
    }
    return {};
  }

 private:
  const RankContext& rank_;
  std::vector<std::pair<AddressedView, AddressedView>> moves_;
};

class IdThunk final : public Thunk {
 public:
  IdThunk(const RankContext& rank, Address result, uint32_t id)
      : rank_(rank), result_(result), id_(id) {}

  Future Execute() override {
    rank_.Store(id_, result_.data());
    return {};
  }

 private:
  const RankContext& rank_;
  const Address result_;
  const uint32_t id_;
};

}  // namespace

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const KernelAction& action) {
  return std::make_unique<KernelThunk>(site, *action.kernel);
}

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const CopyAction& action) {
  return std::make_unique<CopyThunk>(site, action);
}

std::unique_ptr<Thunk> MakeThunk(const ThunkSite& site, const IdAction& /*action*/) {
  const DeviceGrid grid = site.rank.plan.grid;
  const bool replica = site.step.instruction->opcode() == HloOpcode::kReplicaId;
  return std::make_unique<IdThunk>(
      site.rank, site.AddressOf(site.step.writes[0]),
      replica ? grid.ReplicaOf(site.rank.device) : grid.PartitionOf(site.rank.device));
}

}  // namespace xla_like::runtime
