// Device source for the element types, which every generated kernel starts with.

#ifndef XLA_LIKE_BACKENDS_GPU_CUDA_ELEMENT_SOURCE_H_
#define XLA_LIKE_BACKENDS_GPU_CUDA_ELEMENT_SOURCE_H_

#include <string>

#include "absl/strings/string_view.h"
#include "xla_like/core/element_type.h"

namespace xla_like::gpu {

// The text of elements.cuh, which describes what it defines.
absl::string_view ElementSource();

// The struct for `type` in that source, such as "xl::bf16".
std::string ElementStruct(ElementType type);

}  // namespace xla_like::gpu

#endif  // XLA_LIKE_BACKENDS_GPU_CUDA_ELEMENT_SOURCE_H_
