// Keeps exceptions from crossing the API, or from ending one of the library's threads.

#ifndef XLA_LIKE_CORE_CATCHING_H_
#define XLA_LIKE_CORE_CATCHING_H_

#include <exception>
#include <new>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace xla_like {

// Calls `function`, which returns a Status or a StatusOr, and turns what it throws into an error.
template <typename Function>
auto Catching(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("an exception was thrown: ", error.what()));
  } catch (...) {
    return absl::InternalError("an exception was thrown");
  }
}

}  // namespace xla_like

#endif  // XLA_LIKE_CORE_CATCHING_H_
