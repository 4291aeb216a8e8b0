// An operation that outlasts the call that issued it.

#ifndef XLA_LIKE_CORE_STORED_OPERATION_H_
#define XLA_LIKE_CORE_STORED_OPERATION_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "xla_like/core/operation.h"

namespace xla_like {

// Owns what the operation's spans point to, though not the buffers. Assign reuses its storage.
template <template <typename> class Allocator = std::allocator>
class StoredOperation {
 public:
  StoredOperation() = default;
  explicit StoredOperation(const Operation& operation) { Assign(operation); }
  StoredOperation(StoredOperation&&) noexcept = default;
  StoredOperation& operator=(StoredOperation&&) noexcept = default;

  void Assign(const Operation& operation) {
    operation_ = operation;
    if (operation.kind < OperationKind::kAllToAll) return;
    Keep(targets_, operation_.targets);
    Keep(sends_, operation_.sends);
    Keep(recvs_, operation_.recvs);
    Keep(input_offsets_, operation_.ragged.input_offsets);
    Keep(send_sizes_, operation_.ragged.send_sizes);
    Keep(output_offsets_, operation_.ragged.output_offsets);
    Keep(recv_sizes_, operation_.ragged.recv_sizes);
  }

  const Operation& operator*() const { return operation_; }
  const Operation* operator->() const { return &operation_; }
  Operation* operator->() { return &operation_; }

 private:
  template <typename T>
  using Storage = std::vector<T, Allocator<T>>;

  template <typename T>
  static void Keep(Storage<T>& storage, std::span<const T>& values) {
    if (values.empty()) return;
    storage.assign(values.begin(), values.end());
    values = storage;
  }

  Operation operation_;
  Storage<RankId> targets_;
  Storage<BufferView> sends_, recvs_;
  Storage<int64_t> input_offsets_, send_sizes_, output_offsets_, recv_sizes_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_STORED_OPERATION_H_
