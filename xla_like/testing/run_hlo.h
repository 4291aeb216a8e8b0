// Runs an HLO module on the ranks of a test's job.

#ifndef XLA_LIKE_TESTING_RUN_HLO_H_
#define XLA_LIKE_TESTING_RUN_HLO_H_

#include "absl/strings/string_view.h"
#include "xla_like/executable.h"
#include "xla_like/testing/job.h"
#include "xla_like/testing/outcome.h"
#include "xla_like/testing/values.h"

namespace xla_like::test {

// `hlo` is text or a serialized proto. Executes it once, within Job::timeout. A module that leaves
// its number of replicas open gets as many as the job's ranks allow. With several parameters,
// `arguments` is a list with an entry for each; tuples are flattened depth first. If the module or
// the arguments are refused, every rank has that error.
Outcome RunHlo(const Job& job, absl::string_view hlo, const Values& arguments = {},
               const CompileOptions& options = {});
// The same, for a module that is run many times.
Outcome RunHlo(const Job& job, const Executable& executable, const Values& arguments = {});

}  // namespace xla_like::test

#endif  // XLA_LIKE_TESTING_RUN_HLO_H_
