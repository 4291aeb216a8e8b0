// Tables of functions that are looked up at run time, so that one binary serves machines with and
// without CUDA, and builds without its headers.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_DYNAMIC_LIBRARY_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_DYNAMIC_LIBRARY_H_

#include <initializer_list>
#include <type_traits>

#include "absl/status/statusor.h"

// Goes in a struct. `FUNCTIONS(F)` lists `F(name, type)`, with every handle as `void*` and every
// enumeration as `int`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define XL_FUNCTION_TABLE(FUNCTIONS) \
  FUNCTIONS(XL_FUNCTION_POINTER)     \
  absl::Status Bind() { return BindSymbols(kFile, kProvider, {FUNCTIONS(XL_FUNCTION_SYMBOL)}); }
#define XL_FUNCTION_POINTER(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
#define XL_FUNCTION_SYMBOL(name, ...) {#name, reinterpret_cast<void**>(&name)},
// NOLINTEND(bugprone-macro-parentheses)

namespace xla_like::gpu {

struct Symbol {
  const char* name;
  void** address;
};

// Uses the program's own copy of the library if it has one. `provider` says what installs `file`.
absl::Status BindSymbols(const char* file, const char* provider,
                         std::initializer_list<Symbol> symbols);

// The table stays valid for good.
template <typename Table>
absl::StatusOr<const Table*> Load() {
  static Table table;
  static const absl::Status& status = *new absl::Status(table.Bind());
  if (!status.ok()) return status;
  return &table;
}

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_DYNAMIC_LIBRARY_H_
