#include "xla_like/backends/cpu/collectives/flight/bulletin.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "xla_like/backends/cpu/collectives/heartbeats.h"

namespace xla_like::flight {
namespace {

template <typename Stream>
void Fields(Stream& stream, Entry& x) {
  stream(x.state, x.collective, x.unblocks, x.waited_ms, x.operation, x.waits_for, x.needs);
}

template <typename Stream>
void Fields(Stream& stream, Log& x) {
  stream(x.id, x.device, x.serial, x.version, x.stakes, x.blocked, x.one_issuer, x.idle_creator,
         x.presence, x.first_hand, x.entries);
}

template <typename Stream>
void Fields(Stream& stream, Bulletin& x) {
  stream(x.headline, x.log, x.counts, x.lanes_listed, x.collectives, x.relayed);
}

// Walks values in one order for both directions. `Bytes` moves raw bytes and bounds sizes.
template <typename Bytes>
struct Stream : Bytes {
  template <typename... Values>
  void operator()(Values&... values) {
    (Visit(values), ...);
  }

  template <typename T>
  void Visit(T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      uint8_t byte = value;
      Visit(byte);
      value = byte != 0;
    } else if constexpr (std::has_unique_object_representations_v<T>) {
      this->Move(&value, sizeof(value));
    } else if constexpr (requires { value.resize(0); }) {
      uint32_t size = value.size();
      Visit(size);
      value.resize(this->Bound(size));
      if constexpr (std::is_same_v<T, std::string>) {
        this->Move(value.data(), value.size());
      } else {
        for (auto& element : value) Visit(element);
      }
    } else {
      Fields(*this, value);
    }
  }
};

struct Output {
  void Move(const void* data, size_t size) { bytes.append(static_cast<const char*>(data), size); }
  static size_t Bound(size_t size) { return size; }

  std::string bytes;
};

struct Input {
  void Move(void* data, size_t size) {
    if (Bound(size) == 0) return;
    std::memcpy(data, rest.data(), size);
    rest.remove_prefix(size);
  }
  size_t Bound(size_t size) {
    ok &= size <= rest.size();
    return ok ? size : 0;
  }

  absl::string_view rest;
  bool ok = true;
};

template <typename T>
std::string Write(T& value) {
  Stream<Output> stream;
  stream(value);
  return std::move(stream.bytes);
}

template <typename T>
std::optional<T> Read(absl::string_view bytes) {
  Stream<Input> stream = {{bytes}};
  T value;
  stream(value);
  if (!stream.ok || !stream.rest.empty()) return std::nullopt;
  return value;
}

// What is left out can hide a deadlock, but never feign one.
void Shorten(Bulletin& bulletin) {
  if (bulletin.counts.size() > 64) {
    bulletin.lanes_listed = bulletin.counts[bulletin.counts.size() / 2].lane;
    bulletin.counts.resize(bulletin.counts.size() / 2);
  } else if (!bulletin.relayed.empty()) {
    bulletin.relayed.resize(bulletin.relayed.size() * 3 / 4);
  } else {
    bulletin.log.blocked &= !bulletin.log.entries.back().unblocks;
    bulletin.log.entries.pop_back();
  }
}

}  // namespace

void AddLog(const Log& log, Logs& logs) {
  const Log*& known = logs[log.id];
  if (known == nullptr || known->serial < log.serial) known = &log;
}

Headline Headline::Of(absl::string_view bulletin) {
  return Read<Headline>(bulletin.substr(0, sizeof(Headline))).value_or(Headline());
}

std::optional<uint64_t> Bulletin::Issued(int lane) const {
  if (lane >= lanes_listed) return std::nullopt;
  const auto found = std::ranges::find(counts, lane, &LaneCount::lane);
  return found == counts.end() ? 0 : found->issued;
}

std::string Encode(Bulletin bulletin) {
  for (;; Shorten(bulletin)) {
    std::string bytes = Write(bulletin);
    if (bytes.size() <= Heartbeats::kMaxBulletinBytes) return bytes;
  }
}

std::optional<Bulletin> DecodeBulletin(absl::string_view bytes) { return Read<Bulletin>(bytes); }

std::string Encode(std::vector<Log> logs) { return Write(logs); }

std::optional<std::vector<Log>> DecodeLogs(absl::string_view bytes) {
  return Read<std::vector<Log>>(bytes);
}

}  // namespace xla_like::flight
