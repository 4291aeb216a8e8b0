#include "xla_like/backends/cpu/collectives/flight/bulletin.h"

#include "xla_like/backends/cpu/collectives/heartbeats.h"
#include "xla_like/core/test_support.h"

namespace xla_like::flight {
namespace {

Bulletin Sample() {
  return {.headline = {.serial = 7, .id = 9, .waiting = 1},
          .log = {.id = 9,
                  .device = 2,
                  .blocked = true,
                  .entries = {{.unblocks = true, .operation = "barrier #0", .needs = {{4, 5}}}}},
          .counts = {{0, 3}, {4, 1}},
          .lanes_listed = 7};
}

TEST(Bulletin, SurvivesTheTrip) {
  const std::string bytes = Encode(Sample());
  EXPECT_EQ(Headline::Of(bytes).serial, 7);
  const Bulletin read = DecodeBulletin(bytes).value_or(Bulletin());
  ASSERT_EQ(read.log.entries.size(), 1);
  EXPECT_EQ(read.log.entries[0].operation, "barrier #0");
  EXPECT_EQ(read.log.entries[0].needs.at(0).version, 5);
  EXPECT_EQ(read.Issued(0), 3);
  EXPECT_EQ(read.Issued(1), 0);
  EXPECT_EQ(read.Issued(7), std::nullopt);
}

TEST(Bulletin, ACutOneIsRefused) {
  const std::string bytes = Encode(Sample());
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(DecodeBulletin(bytes.substr(0, size)).has_value()) << size;
  }
}

TEST(Bulletin, AnyWrongByteIsRefusedOrHarmless) {
  Bulletin sample = Sample();
  sample.collectives = {{.kind = OperationKind::kAllReduce}};
  int unknown = 0;
  for (size_t at = 0; at < Encode(sample).size(); ++at) {
    std::string bytes = Encode(sample);
    bytes[at] = '\xfe';
    const Bulletin read = DecodeBulletin(bytes).value_or(Bulletin());
    for (const Signature& signature : read.collectives) {
      unknown += signature.ToString().starts_with("an unknown operation") ? 1 : 0;
    }
  }
  EXPECT_EQ(unknown, 3);  // The kind, the type and the reduction.
}

TEST(Bulletin, WhatDoesNotFitIsUnknownAndNotZero) {
  Bulletin large = Sample();
  large.counts.clear();
  for (uint64_t lane = 0; lane < 2049; ++lane) large.counts.push_back({lane, 1});
  large.lanes_listed = 2049;
  large.relayed.assign(500, large.log);
  large.log.entries.resize(40, {.unblocks = true, .operation = std::string(300, 'x')});
  const std::string bytes = Encode(large);
  EXPECT_LE(bytes.size(), Heartbeats::kMaxBulletinBytes);
  const Bulletin read = DecodeBulletin(bytes).value_or(Bulletin());
  EXPECT_EQ(read.Issued(0), 1);
  EXPECT_EQ(read.Issued(2048), std::nullopt);
  EXPECT_FALSE(read.log.blocked);
}

}  // namespace
}  // namespace xla_like::flight
