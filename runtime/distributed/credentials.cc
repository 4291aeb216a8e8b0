#include "xla_like/runtime/distributed/credentials.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <fstream>
#include <functional>
#include <iterator>
#include <memory>

#include "xla_like/core/os/net/token_proof.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"

namespace xla_like::coordination {
namespace {

constexpr size_t kNonceBytes = 16;

// The nonce, and a code over it and the challenge.
std::string ProofWith(const std::string& nonce, const std::string& token,
                      const std::string& challenge) {
  const TokenProof code = ProofOver(absl::StrCat("xla_like task", challenge, nonce), token);
  return nonce + std::string(code.begin(), code.end());
}

// gRPC would only log what is wrong with the file. `load` is OpenSSL's way to try it.
absl::StatusOr<std::string> ReadChecked(const std::string& path, const char* expected,
                                        const std::function<int(const char*)>& load) {
  std::ifstream file(path);
  if (!file) return ErrnoError("cannot read " + path);
  if (load(path.c_str()) != 1) {
    ERR_clear_error();
    return InvalidArgument(path, " is not ", expected, " in PEM");
  }
  return std::string(std::istreambuf_iterator<char>(file), {});
}

}  // namespace

absl::StatusOr<std::string> ProveToken(const std::string& token, const std::string& challenge) {
  XL_ASSIGN_OR_RETURN(const std::string nonce, RandomBytes(kNonceBytes));
  return ProofWith(nonce, token, challenge);
}

std::string CounterProof(const std::string& token, const std::string& proof) {
  const TokenProof code = ProofOver(absl::StrCat("xla_like coordinator", proof), token);
  return {code.begin(), code.end()};
}

bool ProofChecker::Accept(const std::string& proof) {
  return SameProof(proof, ProofWith(proof.substr(0, kNonceBytes), token_, challenge_)) &&
         accepted_.insert(proof).second;
}

absl::StatusOr<std::optional<TlsFiles>> ReadTlsFiles(const JobOptions& job) {
  if (job.tls_folder.empty() || job.has_unix_address()) return std::nullopt;
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> trial(SSL_CTX_new(TLS_method()), SSL_CTX_free);
  if (trial == nullptr) return absl::InternalError("cannot start OpenSSL");
  // Otherwise it would ask the terminal for an encrypted key's passphrase.
  SSL_CTX_set_default_passwd_cb(trial.get(), [](char*, int, int, void*) { return -1; });
  TlsFiles files;
  XL_ASSIGN_OR_RETURN(
      files.authority,
      ReadChecked(job.tls_folder + "/ca.crt", "a certificate",
                  [&](const char* path) { return SSL_CTX_load_verify_file(trial.get(), path); }));
  XL_ASSIGN_OR_RETURN(
      files.certificate,
      ReadChecked(job.tls_folder + "/tls.crt", "a certificate", [&](const char* path) {
        return SSL_CTX_use_certificate_chain_file(trial.get(), path);
      }));
  XL_ASSIGN_OR_RETURN(files.key,
                      ReadChecked(job.tls_folder + "/tls.key", "the unencrypted key of tls.crt",
                                  [&](const char* path) -> int {
                                    return SSL_CTX_use_PrivateKey_file(trial.get(), path,
                                                                       SSL_FILETYPE_PEM) == 1 &&
                                           SSL_CTX_check_private_key(trial.get()) == 1;
                                  }));
  return files;
}

}  // namespace xla_like::coordination
