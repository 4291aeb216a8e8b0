#include "xla_like/hlo/opcode.h"

#include <iterator>

namespace xla_like {

std::optional<HloOpcode> HloOpcodeFromName(absl::string_view name) {
  if (name.empty()) return std::nullopt;
  for (size_t i = 0; i < std::size(kOpcodes); ++i) {
    if (kOpcodes[i].name[0] == name[0] && kOpcodes[i].name == name) {
      return static_cast<HloOpcode>(i);
    }
  }
  return std::nullopt;
}

}  // namespace xla_like
