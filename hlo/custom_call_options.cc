#include "xla_like/hlo/custom_call_options.h"

#include "xla_like/core/status.h"
#include "xla_like/hlo/text/header_text.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

absl::StatusOr<CustomCallOptions> ReadCustomCallOptions(const HloInstruction& call) {
  CustomCallOptions options = {.backend_config = call.annotations().backend_config};
  if (options.backend_config.starts_with('"') || options.backend_config.starts_with('\'')) {
    const SourceText source = {"backend_config", options.backend_config};
    Scanner in(source);
    options.backend_config = in.String();
    XL_RETURN_IF_ERROR(in.status());
  }
  for (const auto& [name, value] : call.annotations().others) {
    if (name != "output_to_operand_aliasing") continue;
    const SourceText source = {name, value};
    Scanner in(source);
    in.List('{', '}', [&] { options.aliases.push_back(ReadAlias(in)); });
    XL_RETURN_IF_ERROR(in.status());
  }
  return options;
}

}  // namespace xla_like
