// An operation between the program that issued it and the backend that runs it.

#ifndef XLA_LIKE_TESTING_INTERNAL_HELD_OPERATION_H_
#define XLA_LIKE_TESTING_INTERNAL_HELD_OPERATION_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "xla_like/core/communicator.h"
#include "xla_like/core/stored_operation.h"

namespace xla_like::test::internal {

class HeldOperation {
 public:
  HeldOperation(const Operation& operation, const CallOptions& options);
  HeldOperation(const HeldOperation&) = delete;
  HeldOperation& operator=(const HeldOperation&) = delete;

  // With `hide_output`, the program's buffers get the result only from RevealOutput.
  Future IssueOn(Communicator& backend, bool hide_output);
  void RevealOutput() const;

 private:
  struct Hidden {
    BufferView destination;
    std::vector<std::byte> bytes;
  };

  void Hide(BufferView& output);

  StoredOperation<> operation_, stands_for_;
  Label label_;
  CallOptions options_;
  std::vector<Hidden> hidden_;
};

}  // namespace xla_like::test::internal

#endif  // XLA_LIKE_TESTING_INTERNAL_HELD_OPERATION_H_
