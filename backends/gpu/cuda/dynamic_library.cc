#include "xla_like/backends/gpu/cuda/dynamic_library.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"

namespace xla_like::gpu {

absl::Status BindSymbols(const char* file, const char* provider,
                         std::initializer_list<Symbol> symbols) {
  void* library = RTLD_DEFAULT;
  if (dlsym(library, symbols.begin()->name) == nullptr) {
    library = dlopen(file, RTLD_NOW);
    if (library == nullptr) {
      return absl::NotFoundError(
          absl::StrCat(provider, " is missing (", dlerror(),
                       "): install it, or add its folder to LD_LIBRARY_PATH"));
    }
  }
  for (const Symbol& symbol : symbols) {
    *symbol.address = dlsym(library, symbol.name);
    if (*symbol.address == nullptr) {
      return absl::NotFoundError(absl::StrCat(provider, " is needed, but the ", file,
                                              " here is too old to have ", symbol.name));
    }
  }
  return absl::OkStatus();
}

}  // namespace xla_like::gpu
