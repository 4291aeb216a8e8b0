// .npy files, as `run` and `test` read them and as `fft` does. The two readers must agree.

#include <sys/mman.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/fuzz/mutation.h"
#include "xla_like/hlo/literal.h"
#include "xla_like/io/sharded_array.h"
#include "xla_like/io/stacked_array.h"

namespace xla_like::fuzz {
namespace {

constexpr size_t kPrefixBytes = 10;
constexpr int64_t kMostRanks = 4;

File InMemory(absl::string_view bytes = "") {
  File file(memfd_create("array", MFD_CLOEXEC), "array.npy");
  Require(file.Write(bytes));
  return file;
}

std::string PathOf(const File& file) { return absl::StrCat("/proc/self/fd/", file.descriptor()); }

Literal Read(const StackedArrayReader& reader, const Shape& shape, int rank) {
  Literal values(shape);
  Require(reader.Read(rank, values.mutable_bytes().data()));
  return values;
}

// As one array for each rank, the file has the same elements, and they are written as they were.
void RequireSameByRank(const std::string& path, const Literal& whole) {
  const Dims& dims = whole.shape().dims();
  if (dims.empty() || dims[0] < 1 || dims[0] > kMostRanks) return;
  const int ranks = static_cast<int>(dims[0]);
  const Shape shape(whole.shape().type(), DimSpan(dims).subspan(1));
  const auto reader = Required(StackedArrayReader::Open(path, shape, ranks));
  const File copy = InMemory();
  for (int rank = 0; rank < ranks; ++rank) {
    Require(WriteStackedArray(copy, shape, rank, ranks, Read(reader, shape, rank).bytes().data()));
  }
  const auto again = Required(StackedArrayReader::Open(PathOf(copy), whole.shape(), 1));
  Require(Read(again, whole.shape(), 0) == whole, "the ranks' arrays do not make up the file's");
}

void RequireSameInShards(const ShardedArrayReader& reader, const Literal& whole) {
  const Shape& shape = whole.shape();
  Require(reader.shape() == shape, "the readers see different shapes");
  if (shape.rank() == 0 || shape.element_count() == 0) return;
  ShardLayout layout = {shape};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    layout.dimensions.push_back({axis, shape.dim(axis), shape.dim(axis), shape.dim(axis)});
  }
  Literal shard(shape);
  Require(reader.Read(layout, 0, shard.mutable_bytes().data(), [](double) {}));
  Require(shard == whole, "the readers see different elements");
}

bool Run(absl::string_view bytes) {
  const File file = InMemory(bytes);
  const std::string path = PathOf(file);
  const absl::StatusOr<ShardedArrayReader> sharded = ShardedArrayReader::Open(path);
  const absl::StatusOr<NpyHeader> header = ReadNpyHeader(file);
  if (!header.ok()) return false;
  for (const ElementTypeInfo& info : kElementTypes) {
    if (!header->Holds(info.type)) continue;
    // A module's shapes are within the limits.
    const Shape shape(info.type, header->dims);
    if (!shape.FitsLimits()) return false;
    const absl::StatusOr<StackedArrayReader> stacked = StackedArrayReader::Open(path, shape, 3);
    if (!stacked.ok()) return false;
    Require(shape.byte_size() <= bytes.size(), "the array is larger than its file");
    const Literal whole = Read(*stacked, shape, 2);
    RequireSameByRank(path, whole);
    if (sharded.ok()) RequireSameInShards(*sharded, whole);
    return true;
  }
  return false;
}

// A header of version 1 in a later one, which has four bytes for its length.
std::string InVersion(char version, std::string file) {
  file[6] = version;
  return file.insert(kPrefixBytes, 2, '\0');
}

Strings Seeds() {
  const Dims kDims[] = {{}, {5}, {2, 3}, {3, 0}, {2, 1, 3, 2}};
  Strings seeds;
  for (const ElementTypeInfo& info : kElementTypes) {
    const Shape shape(info.type, kDims[seeds.size() / 3 % std::size(kDims)]);
    std::string file = FormatNpyHeader(shape);
    for (int i = 0; i < shape.byte_size(); ++i) file += static_cast<char>(i);
    seeds.push_back(file);
    seeds.push_back(InVersion(2, absl::StrReplaceAll(file, {{"False", "True "}})));
    seeds.push_back(InVersion(3, absl::StrReplaceAll(file, {{"'<", "'>"}})));
  }
  return seeds;
}

const std::vector<Strings>& Alternatives() {
  static const std::vector<Strings> kLists = {
      {"True", "False"},
      {"descr", "shape", "fortran_order"},
      {"b1", "i1", "i2", "i4", "i8", "u1", "u8", "f1", "f2", "f4", "f8", "c8", "c16", "V1", "V2"}};
  return kLists;
}

Strings Words() {
  Strings words = {"\x93NUMPY", "'<", "'>", "'|", "'=", "[('", "L,", ", 1"};
  for (const Strings& list : Alternatives()) words.insert(words.end(), list.begin(), list.end());
  return words;
}

// Mostly changes the dictionary, within the room that its padding leaves.
void Mutate(std::string& file, Random& random) {
  const size_t begin = file.find('{'), end = file.find('\n', begin);
  if (end == std::string::npos || random() % 4 == 0) return MutateBytes(file, random);
  std::string dictionary = file.substr(begin, std::min(file.find('}', begin) + 1, end) - begin);
  MutateText(dictionary, Alternatives(), random);
  dictionary.resize(end - begin, ' ');
  file.replace(begin, dictionary.size(), dictionary);
}

}  // namespace

Target TheTarget() { return {Run, Seeds, Words, Mutate, 3000}; }

}  // namespace xla_like::fuzz
