#include "tests/runtime/support.h"
#include "xla_like/core/collectives_registry.h"

namespace xla_like {

absl::StatusOr<Placement> Place(const std::string& text, const CompileOptions& options,
                                const LoadOptions& load_options) {
  XL_ASSIGN_OR_RETURN(const Executable executable, Executable::Compile(text, options));
  Placement placement;
  XL_ASSIGN_OR_RETURN(placement.backends.emplace_back(),
                      CreateCollectives("threads", {.timeout = absl::Seconds(60)}));
  XL_ASSIGN_OR_RETURN(auto loaded,
                      LoadedExecutable::Load(executable, *placement.backends[0], load_options));
  placement.loaded.push_back(std::move(loaded));
  return placement;
}

}  // namespace xla_like
