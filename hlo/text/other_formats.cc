#include "xla_like/hlo/text/other_formats.h"

#include "absl/strings/match.h"

namespace xla_like {
namespace {

constexpr struct {
  const char* start;
  const char* description;
} kFormats[] = {
    {"\x1F\x8B", "a file compressed with gzip. Unpack it with gunzip"},
    {"\x28\xB5\x2F\xFD", "a file compressed with Zstandard. Unpack it with unzstd"},
    {"\xFD\x37zXZ", "a file compressed with xz. Unpack it with unxz"},
    {"BZh91AY", "a file compressed with bzip2. Unpack it with bunzip2"},
    {"PK\3\4",
     "a zip archive, such as the .npz that numpy.savez writes. Unpack it with unzip, which gives a "
     ".npy file for each array"},
    {"\x93NUMPY", "an array in NumPy's .npy format. `run --inputs DIR` reads those"},
    {"\xFF\xFE", "text in UTF-16, as PowerShell's > writes it"},
    {"\xFE\xFF", "text in UTF-16"},
    {"ML\xEFR",
     "StableHLO (MLIR) as bytecode. In JAX, save lowered.compile().as_text(), or "
     "lowered.as_text(\"hlo\") for a shard_map or pmap"},
    {"version https://", "a Git LFS pointer. Fetch the file with `git lfs pull`"},
};

}  // namespace

absl::string_view DescribeOtherFormat(absl::string_view start) {
  if (start.empty()) return "an empty file";
  for (const auto& format : kFormats) {
    if (absl::StartsWith(start, format.start)) return format.description;
  }
  return "";
}

}  // namespace xla_like
