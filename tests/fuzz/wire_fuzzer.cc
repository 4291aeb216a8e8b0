// All that is decoded from a peer's bytes. The first byte of an input picks the parser.

#include "tests/fuzz/mutation.h"
#include "tests/fuzz/wire/parsers.h"

namespace xla_like::fuzz {
namespace {

constexpr WireParser (*kParsers[])() = {
    TcpStream,    GlooFrames, ScheduleFrames, TcpGreeting, ShmGreeting,
    StoreEntries, Gossip,     FlightLogs,     Timelines,   CoordinatorRequests};

bool Run(absl::string_view input) {
  Script script(input);
  const uint8_t index = script.Byte();
  return index < std::size(kParsers) && kParsers[index]().run(script.rest());
}

template <auto kList>
Strings Gathered() {
  Strings inputs;
  for (size_t index = 0; index < std::size(kParsers); ++index) {
    for (const std::string& input : (kParsers[index]().*kList)()) {
      inputs.push_back(static_cast<char>(index) + input);
    }
  }
  return inputs;
}

Strings Words() {
  return {"ready", "\"ts\":", "-9223372036854775808", "1e999", "[[[[", "::1", "0/0 ", "%lo"};
}

}  // namespace

Target TheTarget() {
  return {Run,    Gathered<&WireParser::seeds>,  Words, MutateBytes,
          10'000, Gathered<&WireParser::refused>};
}

}  // namespace xla_like::fuzz
