#include "xla_like/io/sharded_array.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "xla_like/backends/cpu/kernels/copy/strided_copy.h"
#include "xla_like/backends/cpu/kernels/cpu_device.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/builder.h"
#include "xla_like/io/npy_data.h"
#include "xla_like/io/shard_tiles.h"

namespace xla_like {
namespace {

using io::kMaxTileElements;
using io::ShardTile;

Dims InBytes(Dims strides, int64_t width) {
  for (int64_t& stride : strides) stride *= width;
  return strides;
}

absl::Status VisitTiles(const ShardLayout& layout, int rank, bool fortran_order,
                        const ShardProgress& progress,
                        const std::function<absl::Status(const ShardTile&)>& visit) {
  const auto total = static_cast<double>(Product(layout.Counts(rank)));
  int64_t done = 0;
  return io::ForEachTile(layout, rank, fortran_order, [&](const ShardTile& tile) {
    progress(std::exchange(done, done + Product(tile.counts)) / total);
    return visit(tile);
  });
}

// One tile's runs, as they are in the file.
class Staging {
 public:
  Staging(const File& file, int64_t data_offset, ElementType type)
      : file_(file),
        data_offset_(data_offset),
        width_(ByteWidth(type)),
        bytes_(kMaxTileElements * width_) {}

  std::byte* data() { return bytes_.data(); }

  absl::Status Read(const ShardTile& tile) { return Move(tile, &File::ReadAt); }
  absl::Status Write(const ShardTile& tile) { return Move(tile, &File::WriteAt); }

  // `type` is F_WRLCK or F_UNLCK.
  absl::Status Lock(const ShardTile& tile, short type) const {
    const int64_t first = tile.run_offsets.front();
    const struct flock range = {
        .l_type = type,
        .l_whence = SEEK_SET,
        .l_start = data_offset_ + first * width_,
        .l_len = (tile.run_offsets.back() + tile.run_size - first) * width_};
    if (TEMP_FAILURE_RETRY(fcntl(file_.descriptor(), F_OFD_SETLKW, &range)) == 0) {
      return absl::OkStatus();
    }
    return ErrnoError("cannot lock " + file_.name());
  }

 private:
  template <typename Transfer>
  absl::Status Move(const ShardTile& tile, Transfer transfer) {
    const int64_t run_bytes = tile.run_size * width_;
    std::byte* run = data();
    for (const int64_t offset : tile.run_offsets) {
      XL_RETURN_IF_ERROR((file_.*transfer)(data_offset_ + offset * width_, run_bytes, run));
      run += run_bytes;
    }
    return absl::OkStatus();
  }

  const File& file_;
  const int64_t data_offset_, width_;
  std::vector<std::byte> bytes_;
};

// HLO's `convert` on a whole staging buffer. Null if the types are equal.
absl::StatusOr<std::unique_ptr<Kernel>> CompileConversion(ElementType from, ElementType to) {
  if (from == to) return nullptr;
  HloModule module("conversion");
  HloBuilder builder(module, "conversion");
  const HloInstruction* convert =
      builder.Convert(builder.Parameter(Shape(from, {kMaxTileElements})), to);
  XL_RETURN_IF_ERROR(builder.status());
  return CreateCpuDevice()->CompileKernel(*convert);
}

}  // namespace

absl::StatusOr<ShardedArrayReader> ShardedArrayReader::Open(const std::string& path) {
  XL_ASSIGN_OR_RETURN(File file, File::OpenToRead(path));
  XL_ASSIGN_OR_RETURN(NpyHeader header, ReadNpyHeader(file));
  for (const ElementTypeInfo& info : kElementTypes) {
    if (IsFromMlDtypes(info.type) || !header.Holds(info.type)) continue;
    XL_RETURN_IF_ERROR(CheckNotCutShort(file, header, info.type));
    return ShardedArrayReader(std::move(file), std::move(header), info.type);
  }
  return InvalidArgument(path, " holds ", header.ShapeText(),
                         "; expected bool, integers, float16 to float64, complex64 or complex128");
}

absl::Status ShardedArrayReader::Read(const ShardLayout& layout, int rank, std::byte* shard,
                                      const ShardProgress& progress) const {
  const ElementType stored = shape_.type();
  const int64_t width = ByteWidth(layout.whole.type());
  XL_ASSIGN_OR_RETURN(const auto conversion, CompileConversion(stored, layout.whole.type()));
  Staging staging(file_, header_.data_offset, stored);
  std::vector<std::byte> converted(conversion ? kMaxTileElements * width : 0);
  std::byte* const raw = staging.data();
  std::byte* const ready = conversion ? converted.data() : raw;
  return VisitTiles(layout, rank, header_.fortran_order, progress, [&](const ShardTile& tile) {
    XL_RETURN_IF_ERROR(staging.Read(tile));
    MakeNative(header_, stored, std::span(raw, tile.staged_size() * ByteWidth(stored)));
    if (conversion) conversion->Run({&raw, &ready, nullptr, nullptr});
    kernels::StridedCopy(width, tile.counts, InBytes(tile.staging_strides, width),
                         InBytes(tile.shard_strides, width))
        .Run(ready + tile.staging_offset * width, shard + tile.shard_offset * width);
    return absl::OkStatus();
  });
}

absl::Status BeginShardedArray(const File& file, const Shape& whole) {
  const std::string header = FormatNpyHeader(whole);
  const int64_t bytes = std::ssize(header) + whole.byte_size();
  if (ftruncate(file.descriptor(), bytes) != 0 ||
      (fallocate(file.descriptor(), 0, 0, bytes) != 0 && errno != EOPNOTSUPP)) {
    return ErrnoError(
        absl::StrCat("cannot write ", file.name(), ", which needs ", bytes, " bytes"));
  }
  return file.WriteAt(0, header.size(), header.data());
}

absl::Status WriteShard(const File& file, const ShardLayout& layout, int rank,
                        const std::byte* shard, const ShardProgress& progress) {
  // A lock belongs to an opening of the file, which forks and threads would share.
  const std::string link = absl::StrCat("/proc/self/fd/", file.descriptor());
  const File own(open(link.c_str(), O_RDWR | O_CLOEXEC), file.name());
  if (own.descriptor() < 0) return ErrnoError("cannot write " + file.name());
  const int64_t width = ByteWidth(layout.whole.type());
  Staging staging(own, std::ssize(FormatNpyHeader(layout.whole)), layout.whole.type());
  return VisitTiles(layout, rank, /*fortran_order=*/false, progress, [&](const ShardTile& tile) {
    if (tile.has_gaps) {
      XL_RETURN_IF_ERROR(staging.Lock(tile, F_WRLCK));
      XL_RETURN_IF_ERROR(staging.Read(tile));
    }
    kernels::StridedCopy(width, tile.counts, InBytes(tile.shard_strides, width),
                         InBytes(tile.staging_strides, width))
        .Run(shard + tile.shard_offset * width, staging.data() + tile.staging_offset * width);
    XL_RETURN_IF_ERROR(staging.Write(tile));
    return tile.has_gaps ? staging.Lock(tile, F_UNLCK) : absl::OkStatus();
  });
}

}  // namespace xla_like
