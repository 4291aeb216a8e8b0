// The elements that follow the header of a .npy file.

#ifndef XLA_LIKE_IO_NPY_DATA_H_
#define XLA_LIKE_IO_NPY_DATA_H_

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "xla_like/io/file.h"
#include "xla_like/io/npy_header.h"

namespace xla_like {

// The header holds `type`, here and below.
absl::Status CheckNotCutShort(const File& file, const NpyHeader& header, ElementType type);

// Gives elements from the file this host's byte order, and truth values 0 or 1.
void MakeNative(const NpyHeader& header, ElementType type, std::span<std::byte> data);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_NPY_DATA_H_
