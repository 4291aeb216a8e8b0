// A .npy file of which each rank reads or writes its own part, through a small buffer.

#ifndef XLA_LIKE_IO_SHARDED_ARRAY_H_
#define XLA_LIKE_IO_SHARDED_ARRAY_H_

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "xla_like/io/file.h"
#include "xla_like/io/npy_header.h"
#include "xla_like/programs/shard_layout.h"

namespace xla_like {

// Told now and then what fraction of the rank's part is done.
using ShardProgress = std::function<void(double)>;

// Ranks may use it at once, also in forked processes.
class ShardedArrayReader {
 public:
  // For NumPy's own numbers and truth values, in any order and byte order.
  static absl::StatusOr<ShardedArrayReader> Open(const std::string& path);

  const Shape& shape() const { return shape_; }

  // `layout.whole` has the file's dimensions, and the type to convert to. Padding is left alone.
  absl::Status Read(const ShardLayout& layout, int rank, std::byte* shard,
                    const ShardProgress& progress) const;

 private:
  ShardedArrayReader(File file, NpyHeader header, ElementType type)
      : file_(std::move(file)), header_(std::move(header)), shape_(type, header_.dims) {}

  File file_;
  NpyHeader header_;
  Shape shape_;
};

// Writes the header, and reserves the disk space of the rest.
absl::Status BeginShardedArray(const File& file, const Shape& whole);

// After BeginShardedArray, in any order and at once.
absl::Status WriteShard(const File& file, const ShardLayout& layout, int rank,
                        const std::byte* shard, const ShardProgress& progress);

}  // namespace xla_like

#endif  // XLA_LIKE_IO_SHARDED_ARRAY_H_
