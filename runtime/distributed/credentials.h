// How a caller shows that it belongs to the job: the token, and certificates if there is TLS.

#ifndef XLA_LIKE_RUNTIME_DISTRIBUTED_CREDENTIALS_H_
#define XLA_LIKE_RUNTIME_DISTRIBUTED_CREDENTIALS_H_

#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "xla_like/runtime/distributed/job.h"

namespace xla_like::coordination {

// The token never travels. A call without a valid proof in this metadata is refused, with the
// coordinator's challenge as the error's details. Only a call with one gets the coordinator's own
// proof, under the same name. A Unix socket needs neither.
inline constexpr char kProofMetadata[] = "xla-like-proof-bin";

// Of gRPC's metadata. Empty if it has none.
std::string ProofIn(const auto& metadata) {
  const auto proof = metadata.find(kProofMetadata);
  return proof == metadata.end() ? "" : std::string(proof->second.begin(), proof->second.end());
}

absl::StatusOr<std::string> ProveToken(const std::string& token, const std::string& challenge);
// The coordinator's answer to a caller's `proof`, which holds a nonce of the caller's.
std::string CounterProof(const std::string& token, const std::string& proof);

class ProofChecker {
 public:
  ProofChecker(std::string token, std::string challenge)
      : token_(std::move(token)), challenge_(std::move(challenge)) {}

  const std::string& challenge() const { return challenge_; }
  // A proof serves once.
  bool Accept(const std::string& proof);

 private:
  std::string token_;
  std::string challenge_;
  std::set<std::string> accepted_;
};

// The name that the coordinator's certificate has. Under a launcher, its host's is not known ahead.
inline constexpr char kCertificateName[] = "xla-like";

// In PEM. Each end shows `certificate`, and trusts what `authority` has signed.
struct TlsFiles {
  std::string authority;
  std::string certificate;
  std::string key;
};
// Empty if the job has no TLS, or stays off the network.
absl::StatusOr<std::optional<TlsFiles>> ReadTlsFiles(const JobOptions& job);

}  // namespace xla_like::coordination

#endif  // XLA_LIKE_RUNTIME_DISTRIBUTED_CREDENTIALS_H_
