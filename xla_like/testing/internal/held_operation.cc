#include "xla_like/testing/internal/held_operation.h"

namespace xla_like::test::internal {

HeldOperation::HeldOperation(const Operation& operation, const CallOptions& options)
    : operation_(operation), options_(options) {
  if (options.label != nullptr) options_.label = &(label_ = *options.label);
  if (options.stands_for == nullptr) return;
  stands_for_.Assign(*options.stands_for);
  options_.stands_for = &*stands_for_;
}

void HeldOperation::Hide(BufferView& output) {
  if (output.bytes() == 0 || output.kind() == MemoryKind::kDevice) return;
  Hidden& hidden = hidden_.emplace_back(Hidden{output, std::vector<std::byte>(output.bytes())});
  // A ragged all-to-all leaves some rows as they are.
  output.Read(0, output.bytes(), hidden.bytes.data());
  output = BufferView::Of(hidden.bytes);
}

Future HeldOperation::IssueOn(Communicator& backend, bool hide_output) {
  Operation operation = *operation_;
  std::vector<BufferView> recvs(operation.recvs.begin(), operation.recvs.end());
  operation.recvs = recvs;
  if (hide_output) {
    Hide(operation.recv);
    for (BufferView& recv : recvs) Hide(recv);
  }
  return backend.Issue(operation, options_);
}

void HeldOperation::RevealOutput() const {
  for (const auto& [destination, bytes] : hidden_) {
    destination.Write(0, destination.bytes(), bytes.data());
  }
}

}  // namespace xla_like::test::internal
