#include "xla_like/programs/shard_layout.h"

namespace xla_like {

Shape ShardLayout::shard() const {
  Dims rooms;
  for (const ShardDimension& dimension : dimensions) rooms.push_back(dimension.room);
  return {whole.type(), rooms};
}

Dims ShardLayout::Counts(int rank) const {
  Dims counts;
  for (const ShardDimension& dimension : dimensions) counts.push_back(dimension.Count(rank));
  return counts;
}

}  // namespace xla_like
