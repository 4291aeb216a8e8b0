// Shows knowledge of a token without giving it away.

#ifndef XLA_LIKE_CORE_OS_NET_TOKEN_PROOF_H_
#define XLA_LIKE_CORE_OS_NET_TOKEN_PROOF_H_

#include <nettle/hmac.h>
#include <nettle/memops.h>

#include <array>
#include <cstdint>
#include <span>

#include "absl/strings/string_view.h"

namespace xla_like {

using TokenProof = std::array<char, SHA256_DIGEST_SIZE>;

// HMAC-SHA256.
inline TokenProof ProofOver(absl::string_view text, absl::string_view token) {
  hmac_sha256_ctx context;
  hmac_sha256_set_key(&context, token.size(), reinterpret_cast<const uint8_t*>(token.data()));
  hmac_sha256_update(&context, text.size(), reinterpret_cast<const uint8_t*>(text.data()));
  TokenProof proof;
  hmac_sha256_digest(&context, proof.size(), reinterpret_cast<uint8_t*>(proof.data()));
  return proof;
}

// Its time does not show where they differ.
inline bool SameProof(std::span<const char> a, std::span<const char> b) {
  return a.size() == b.size() && memeql_sec(a.data(), b.data(), a.size()) != 0;
}

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_OS_NET_TOKEN_PROOF_H_
