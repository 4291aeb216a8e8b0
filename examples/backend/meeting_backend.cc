#include "meeting_backend.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace meeting {
namespace {

using namespace xla_like;  // NOLINT(google-build-using-namespace)
using enum OperationKind;
using Bytes = std::vector<std::byte>;

struct Call {
  StoredOperation<> operation;
  Signature signature;
  Promise promise;
};

template <typename T>
void Add(const void* lhs, const void* rhs, void* out, int64_t count) {
  const T* first = static_cast<const T*>(lhs);
  std::transform(first, first + count, static_cast<const T*>(rhs), static_cast<T*>(out),
                 std::plus());
}

absl::StatusOr<Reduction::Function> ReducerOf(const Operation& operation) {
  const Reduction& reduction = operation.reduction;
  if (reduction.function() != nullptr) return *reduction.function();
  if (reduction.kind() == ReductionKind::kSum) {
    if (operation.type == ElementType::kF32) return Add<float>;
    if (operation.type == ElementType::kU32) return Add<uint32_t>;
  }
  return Unimplemented("this backend adds only f32 and u32");
}

// A copy, since an output may be an input too.
Bytes InputOf(const Operation& operation) {
  Bytes input;
  for (const BufferView& view :
       operation.sends.empty() ? std::span(&operation.send, 1) : operation.sends) {
    input.resize(input.size() + view.bytes());
    view.Read(0, view.bytes(), input.data() + input.size() - view.bytes());
  }
  return input;
}

absl::Status CheckAgreement(const CliqueKey& clique, const std::vector<Call>& calls) {
  for (int rank = 0; rank < clique.size(); ++rank) {
    if (calls[rank].signature.Digest() != calls[0].signature.Digest()) {
      return MismatchError(clique, 0, calls[0].signature, rank, calls[rank].signature);
    }
  }
  for (int to = 0; calls[0].operation->kind == kPermute && to < clique.size(); ++to) {
    for (int from = 0; from < clique.size(); ++from) {
      const bool sends = std::ranges::count(calls[from].operation->targets, RankId(to)) > 0;
      if (sends != (calls[to].operation->peer == from)) {
        return PermuteMismatchError(clique, from, to, sends);
      }
    }
  }
  return absl::OkStatus();
}

// `calls` has one for each rank.
absl::Status Perform(const CliqueKey& clique, const std::vector<Call>& calls) {
  XL_RETURN_IF_ERROR(CheckAgreement(clique, calls));
  const Operation& first = *calls[0].operation;
  std::vector<Bytes> inputs(calls.size());
  std::ranges::transform(calls, inputs.begin(),
                         [](const Call& call) { return InputOf(*call.operation); });
  if (Reduces(first.kind)) {
    XL_ASSIGN_OR_RETURN(const Reduction::Function reduce, ReducerOf(first));
    for (int rank = 1; rank < clique.size(); ++rank) {
      reduce(inputs[0].data(), inputs[rank].data(), inputs[0].data(),
             std::ssize(inputs[0]) / ByteWidth(first.type));
    }
  }
  const int64_t block = first.UnitBytes(clique.size());
  for (int rank = 0; rank < clique.size(); ++rank) {
    const Operation& own = *calls[rank].operation;
    if (own.kind == kAllGather || own.kind == kAllToAll) {
      for (int from = 0; from < clique.size(); ++from) {
        const Block to = own.RecvBlock(from, block);
        to.view->Write(to.position, block,
                       inputs[from].data() + (own.kind == kAllToAll ? rank * block : 0));
      }
    } else if (Reduces(own.kind)) {
      own.recv.Write(0, own.recv.bytes(),
                     inputs[0].data() + (own.kind == kReduceScatter ? rank * block : 0));
    } else if (own.peer >= 0) {
      own.recv.Write(0, own.recv.bytes(), inputs[own.peer].data());
    } else {
      own.recv.Zero();
    }
  }
  return absl::OkStatus();
}

// What the ranks of a clique share.
struct Room {
  explicit Room(int size) : waiting(size), liveness(size, Liveness::kAlive) {}

  std::mutex mutex;
  std::vector<std::deque<Call>> waiting;  // By rank.
  std::vector<Liveness> liveness;
  absl::Status failure;
};

class MeetingCommunicator final : public Communicator {
 public:
  MeetingCommunicator(CliqueKey clique, RankId rank, std::shared_ptr<Room> room)
      : Communicator(std::move(clique), rank), room_(std::move(room)) {}

  // An operation finishes for all ranks at once, so none that is still pending can.
  ~MeetingCommunicator() override {
    std::unique_lock lock(room_->mutex);
    room_->liveness[rank().value()] = Liveness::kLeft;
    room_->failure.Update(
        absl::UnavailableError(clique().DescribeRank(rank().value()) + " has left"));
    Resolve({}, lock);
  }

  void Abort(const absl::Status& reason) override {
    std::unique_lock lock(room_->mutex);
    room_->failure.Update(reason);
    Resolve({}, lock);
  }

  absl::Status HealthCheck() override {
    const std::lock_guard lock(room_->mutex);
    return room_->failure;
  }

  std::vector<Liveness> RollCall() override {
    const std::lock_guard lock(room_->mutex);
    return room_->liveness;
  }

  std::string FlightReport() override { return ""; }

 private:
  Future Start(const Operation& operation, const CallOptions& options) override {
    Call call = {StoredOperation<>(operation),
                 Signature::Of(operation, num_ranks(), /*sequence=*/0,
                               options.label != nullptr ? *options.label : Label()),
                 Promise::Create()};
    Future future = call.promise.future();
    std::unique_lock lock(room_->mutex);
    if (IsPointToPoint(operation.kind) || operation.kind == kRaggedAllToAll) {
      room_->failure.Update(
          Unimplemented("this backend has no ", OperationKindName(operation.kind)));
    }
    room_->waiting[rank().value()].push_back(std::move(call));
    std::vector<Call> met;
    if (room_->failure.ok() && std::ranges::none_of(room_->waiting, &std::deque<Call>::empty)) {
      for (std::deque<Call>& calls : room_->waiting) {
        met.push_back(std::move(calls.front()));
        calls.pop_front();
      }
      room_->failure = Perform(clique(), met);
    }
    Resolve(std::move(met), lock);
    return future;
  }

  // Resolves `calls`, and after a failure all others too. It unlocks first, as a callback may issue
  // more work, or destroy this object.
  void Resolve(std::vector<Call> calls, std::unique_lock<std::mutex>& lock) {
    const absl::Status status = room_->failure;
    for (std::deque<Call>& waiting : room_->waiting) {
      for (; !status.ok() && !waiting.empty(); waiting.pop_front()) {
        calls.push_back(std::move(waiting.front()));
      }
    }
    lock.unlock();
    for (Call& call : calls) call.promise.Set(status);
  }

  const std::shared_ptr<Room> room_;
};

class MeetingBackend final : public Collectives {
 public:
  explicit MeetingBackend(CollectivesOptions options) : Collectives(std::move(options)) {}

 private:
  absl::StatusOr<Communicators> Connect(const CliqueKey& clique, std::span<const RankId> ranks,
                                        const std::string& id, ConnectWatch& watch) override {
    const std::shared_ptr<Room> room = Enter(id, clique.size());
    const auto key = [&](int rank) { return absl::StrCat(id, "/here/", rank); };
    for (RankId rank : ranks) XL_RETURN_IF_ERROR(options().store->Set(key(rank.value()), ""));
    for (int rank = 0; rank < clique.size(); ++rank) {
      XL_RETURN_IF_ERROR(watch.Get(key(rank)).status());
    }
    Communicators communicators;
    for (RankId rank : ranks) {
      communicators.push_back(std::make_unique<MeetingCommunicator>(clique, rank, room));
    }
    return communicators;
  }

  std::shared_ptr<Room> Enter(const std::string& id, int size) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Room> room = rooms_[id].lock();
    if (room == nullptr) rooms_[id] = room = std::make_shared<Room>(size);
    return room;
  }

  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Room>> rooms_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Collectives>> MakeBackend(CollectivesOptions options) {
  return std::make_unique<MeetingBackend>(std::move(options));
}

}  // namespace meeting
