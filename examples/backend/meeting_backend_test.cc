#include "meeting_backend.h"

#include "xla_like/testing/conformance.h"

using enum xla_like::test::Ability;

XL_CONFORMANCE_SUITE(Meeting,
                     {.factory = meeting::MakeBackend,
                      .ranks_as = xla_like::test::RanksAs::kThreads,
                      .lacks = {kSendRecv, kRaggedAllToAll, kAllReductions, kStandIns, kTimeouts},
                      .max_ranks = 6});
