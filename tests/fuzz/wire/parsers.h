// The code that decodes what another process sends, each with a stand-in for that process.

#ifndef XLA_LIKE_TESTS_FUZZ_WIRE_PARSERS_H_
#define XLA_LIKE_TESTS_FUZZ_WIRE_PARSERS_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "tests/fuzz/target.h"

namespace xla_like::fuzz {

// As in Target.
struct WireParser {
  bool (*run)(absl::string_view input);
  Strings (*seeds)();
  Strings (*refused)() = [] { return Strings(); };
};

WireParser TcpStream();
WireParser GlooFrames();
WireParser ScheduleFrames();
WireParser TcpGreeting();
WireParser ShmGreeting();
WireParser StoreEntries();
WireParser Gossip();
WireParser FlightLogs();
WireParser Timelines();
WireParser CoordinatorRequests();

// Takes an input apart. Past its end, it gives zeros and empty pieces.
class Script {
 public:
  explicit Script(absl::string_view input) : rest_(input) {}

  bool done() const { return rest_.empty(); }
  absl::string_view rest() const { return rest_; }
  uint8_t Byte() { return done() ? 0 : Take(1)[0]; }
  uint16_t Number() {
    const uint8_t low = Byte();
    return low | Byte() << 8;
  }
  absl::string_view Piece() { return Take(Number()); }

  // What those two read.
  static std::string Number(size_t value) {
    return {static_cast<char>(value), static_cast<char>(value >> 8)};
  }
  static std::string Piece(absl::string_view bytes) {
    return Number(bytes.size()) + std::string(bytes);
  }

 private:
  absl::string_view Take(size_t count) {
    const absl::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  absl::string_view rest_;
};

}  // namespace xla_like::fuzz

#endif  // XLA_LIKE_TESTS_FUZZ_WIRE_PARSERS_H_
