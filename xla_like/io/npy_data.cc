#include "xla_like/io/npy_data.h"

#include <endian.h>

#include <cstdint>
#include <cstring>

#include "xla_like/core/status.h"

namespace xla_like {
namespace {

template <typename Word, typename Swap>
void SwapEach(std::span<std::byte> data, Swap swap) {
  for (size_t offset = 0; offset < data.size(); offset += sizeof(Word)) {
    Word word;
    std::memcpy(&word, &data[offset], sizeof(word));
    word = swap(word);
    std::memcpy(&data[offset], &word, sizeof(word));
  }
}

}  // namespace

absl::Status CheckNotCutShort(const File& file, const NpyHeader& header, ElementType type) {
  XL_ASSIGN_OR_RETURN(const int64_t file_bytes, file.Size());
  const Shape shape(type, header.dims);
  const int64_t data_bytes = file_bytes - header.data_offset;
  if (shape.FitsLimits() && data_bytes >= shape.byte_size()) return absl::OkStatus();
  return InvalidArgument(file.name(), " is cut short: it has ", data_bytes,
                         " bytes of data, too few for ", header.ShapeText());
}

void MakeNative(const NpyHeader& header, ElementType type, std::span<std::byte> data) {
  if (type == ElementType::kPred) {
    for (std::byte& byte : data) byte = std::byte(byte != std::byte{0});
  }
  if (!header.big_endian()) return;
  const int64_t width = ByteWidth(RealType(type));
  if (width == 2) SwapEach<uint16_t>(data, [](uint16_t word) { return be16toh(word); });
  if (width == 4) SwapEach<uint32_t>(data, [](uint32_t word) { return be32toh(word); });
  if (width == 8) SwapEach<uint64_t>(data, [](uint64_t word) { return be64toh(word); });
}

}  // namespace xla_like
