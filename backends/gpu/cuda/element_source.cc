#include "xla_like/backends/gpu/cuda/element_source.h"

#include "absl/strings/str_cat.h"

namespace xla_like::gpu {

absl::string_view ElementSource() {
  return
#include "backends/gpu/cuda/elements.cuh.inc"
      ;
}

std::string ElementStruct(ElementType type) { return absl::StrCat("xl::", ElementTypeName(type)); }

}  // namespace xla_like::gpu
