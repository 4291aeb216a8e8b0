#include "absl/strings/substitute.h"
#include "tests/runtime/support.h"

namespace xla_like {
namespace {

// Each `$0` is an alias: one that folding sees through, and then one that it does not.
void ExpectFoldingChangesNothing(absl::string_view entry, int steps_left) {
  const auto folded = Job::Start(Module(2, absl::Substitute(entry, "reshape")));
  const auto plain = Job::Start(Module(2, absl::Substitute(entry, "opt-barrier")));
  ASSERT_TRUE(folded && plain);
  for (Job* job : {folded.get(), plain.get()}) {
    job->NumberArguments();
    XL_ASSERT_OK(job->Execute());
  }
  EXPECT_TRUE(folded->Result(0) == plain->Result(0));
  const std::string thunks = folded->executable().ThunksText();
  EXPECT_EQ(std::ranges::count(thunks, '\n'), 1 + steps_left) << thunks;
  EXPECT_GT(plain->executable().ThunksText().size(), thunks.size());
}

TEST(Collectives, TransposesFoldIntoViews) {
  ExpectFoldingChangesNothing(R"(
ENTRY main {
  x = s32[6,4,128] parameter(0)
  t = s32[4,6,128] transpose(x), dimensions={1,0,2}
  a = s32[4,6,128] $0(t)
  c = s32[4,6,128] all-to-all(a), replica_groups={}, dimensions={1}
  b = s32[4,6,128] $0(c)
  r = s32[2,2,6,128] reshape(b)
  ROOT y = s32[6,2,2,128] transpose(r), dimensions={2,0,1,3}
})",
                              1);
}

TEST(Collectives, SlicesAndAConcatenateFoldIntoATupleAllToAll) {
  ExpectFoldingChangesNothing(R"(
ENTRY main {
  x = s32[3,256] parameter(0)
  s0 = s32[3,128] slice(x), slice={[0:3], [0:128]}
  s1 = s32[3,128] slice(x), slice={[0:3], [128:256]}
  a = s32[3,128] $0(s0)
  c = (s32[3,128], s32[3,128]) all-to-all(a, s1), replica_groups={{1,0}}
  r0 = s32[3,128] get-tuple-element(c), index=0
  r1 = s32[3,128] get-tuple-element(c), index=1
  b = s32[3,128] $0(r1)
  ROOT y = s32[3,256] concatenate(b, r0), dimensions={1}
})",
                              1);
}

TEST(Collectives, SmallOperandsShareOneMessage) {
  const auto job = Job::Start(Module(2, R"(
ENTRY main {
  a = s32[2,2] parameter(0)
  b = s32[1,4] parameter(1)
  s = (s32[2,1], s32[1,2]) reduce-scatter(a, b), replica_groups={}, dimensions={1}, to_apply=sum
  c = s32[2,1] get-tuple-element(s), index=0
  d = s32[1,2] get-tuple-element(s), index=1
  g = (s32[2,2], s32[1,4]) all-gather(c, d), replica_groups={{1,0}}, dimensions={1}
  ROOT r = (s32[2,1], (s32[2,2], s32[1,4])) tuple(c, g)
})"));
  ASSERT_TRUE(job);
  const std::string thunks = job->executable().ThunksText();
  EXPECT_EQ(thunks.find("all-gather s32"), thunks.rfind("all-gather s32")) << thunks;
  job->NumberArguments();
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0), (PerDevice{{10, 14}, {12, 16}}));
  EXPECT_EQ(job->Result(1), PerDevice(2, {12, 10, 16, 14}));
  EXPECT_EQ(job->Result(2), PerDevice(2, {22, 24, 18, 20}));
}

TEST(Collectives, ADeviceOutsideEveryBroadcastGroupGetsZeros) {
  const auto job = Job::Start(Module(3, R"(
ENTRY main {
  x = s32[2] parameter(0)
  y = s32[2] negate(x)
  ROOT z = s32[2] collective-broadcast(y), replica_groups={{2,0}}
})"));
  ASSERT_TRUE(job);
  job->NumberArguments();
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0), (PerDevice{{-5, -6}, {0, 0}, {-5, -6}}));
}

TEST(Collectives, RaggedTablesMayHaveAnyIntegerType) {
  for (absl::string_view type : {"s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"}) {
    const auto job = Job::Start(Module(2, absl::Substitute(R"(
ENTRY main {
  x = s32[3] parameter(0)
  y = s32[4] parameter(1)
  from = $0[2] constant({2, 0})
  sizes = $0[2] constant({1, 1})
  id = u32[] replica-id()
  at = $0[] convert(id)
  to = $0[2] broadcast(at), dimensions={}
  ROOT z = s32[4] ragged-all-to-all(x, y, from, sizes, to, sizes), replica_groups={{0,1}}
})",
                                                           type)));
    ASSERT_TRUE(job);
    job->NumberArguments();
    XL_ASSERT_OK(job->Execute());
    EXPECT_EQ(job->Result(0), (PerDevice{{3, 10, 6, 7}, {1, 8, 13, 14}})) << type;
  }
}

// Through a barrier, the contexts count as carried.
TEST(Collectives, SendAndRecvMoveTuples) {
  constexpr absl::string_view kData = "(s32[2], (s8[], s32[]))";
  constexpr absl::string_view kEntry = R"(
ENTRY main {
  x = s32[2] parameter(0)
  y = s32[] parameter(1)
  small = s8[] convert(y)
  inner = (s8[], s32[]) tuple(small, y)
  data = $0 tuple(x, inner)
  t = token[] after-all()
  recv = $1 recv(t), frontend_attributes={_xla_send_recv_source_target_pairs={{1,0}}}
  send = $1 send(data, t), frontend_attributes={_xla_send_recv_source_target_pairs={{1,0}}}
  $2
  received = ($0, token[]) recv-done(recv$3)
  sent = token[] send-done(send$3)
  ROOT result = $0 get-tuple-element(received), index=0
})";
  const std::string context = absl::StrCat("(", kData, ", u32[], token[])");
  const std::string barrier = absl::Substitute(R"(
  both = ($0, $0) tuple(recv, send)
  barrier = ($0, $0) opt-barrier(both)
  recv2 = $0 get-tuple-element(barrier), index=0
  send2 = $0 get-tuple-element(barrier), index=1)",
                                               context);
  for (const std::string& entry : {absl::Substitute(kEntry, kData, context, "", ""),
                                   absl::Substitute(kEntry, kData, context, barrier, "2")}) {
    const auto job = Job::Start(Module(2, entry));
    ASSERT_TRUE(job);
    job->NumberArguments();
    XL_ASSERT_OK(job->Execute());
    EXPECT_EQ(job->Result(0), (PerDevice{{4, 5}, {0, 0}}));
    EXPECT_EQ(job->buffers[0].results[1].As<int8_t>()[0], 6);
    EXPECT_EQ(job->Result(2), (PerDevice{{6}, {0}}));
  }
}

// Each iteration starts the next transfer, and finishes the one from the iteration before.
TEST(Collectives, ASendOrRecvWithoutAPartnerIsAnError) {
  for (const char* alone : {"send(x, t)", "recv(t)"}) {
    const bool sends = alone[0] == 's';
    const auto job = Job::Start(
        Module(2, absl::Substitute(R"(
ENTRY main {
  x = s32[2] parameter(0)
  t = token[] after-all()
  alone = (s32[2], u32[], token[]) $0, frontend_attributes={_xla_send_recv_source_target_pairs={{1,0}}}
  done = $1-done(alone)
  ROOT result = s32[2] negate(x)
})",
                                   alone, sends ? "token[] send" : "(s32[2], token[]) recv")));
    ASSERT_TRUE(job);
    EXPECT_TRUE(FailsWith(job->Execute(), {"at alone", "the end of the execution"}));
  }
}

// Rank 1 joins the permute only after it has received what rank 0 computes meanwhile.
TEST(Collectives, TransfersInBranchesKeepTheCallersWaitsInPlace) {
  const auto job = Job::Start(Module(
      2, absl::Substitute(R"(
skip { ROOT p = s32[] parameter(0) }
receive {
  p = s32[] parameter(0)
  t = token[] after-all()
  recv = (s32[], u32[], token[]) recv(t), $0
  done = (s32[], token[]) recv-done(recv)
  ROOT value = s32[] get-tuple-element(done), index=0
}
transmit {
  ROOT p = s32[] parameter(0)
  t = token[] after-all()
  send = (s32[], u32[], token[]) send(p, t), $0
  done = token[] send-done(send)
}
ENTRY main {
  x = s32[50000] parameter(0)
  zero = s32[] constant(0)
  id = u32[] replica-id()
  second = pred[] convert(id)
  received = s32[] conditional(second, zero, zero), true_computation=receive, false_computation=skip
  spread = s32[50000] broadcast(received), dimensions={}
  mine = s32[50000] add(x, spread)
  start = (s32[50000], s32[50000]) collective-permute-start(mine), source_target_pairs={{0,1},{1,0}}
  other = s32[50000] subtract(x, spread)
  kept = s32[50000] opt-barrier(other)
  square = s32[] dot(kept, kept), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  sent = s32[] conditional(second, square, square), true_computation=skip, false_computation=transmit
  theirs = s32[50000] collective-permute-done(start)
  ROOT total = s32[] reduce(theirs, sent), dimensions={0}, to_apply=sum
})",
                          "frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}")));
  ASSERT_TRUE(job);
  job->SetArgument(0, {Ints(50000, 0), Ints(50000, 1)});
  XL_ASSERT_OK(job->Execute());
  EXPECT_EQ(job->Result(0), (PerDevice{{50000}, {50000}}));
}

TEST(Collectives, SendAndRecvContextsAreCarriedThroughALoop) {
  constexpr absl::string_view kState =
      "(s32[], s32[2], (s32[2], u32[], token[]), (s32[2], u32[], token[]))";
  const std::string computations = absl::Substitute(
      R"(
body {
  s = $0 parameter(0)
  i = s32[] get-tuple-element(s), index=0
  x = s32[2] get-tuple-element(s), index=1
  receiving = $1 get-tuple-element(s), index=2
  sending = $1 get-tuple-element(s), index=3
  t = token[] after-all()
  recv = $1 recv(t), $2
  received = (s32[2], token[]) recv-done(receiving)
  sent = token[] send-done(sending)
  data = s32[2] get-tuple-element(received), index=0
  y = s32[2] add(x, data)
  send = $1 send(y, t), $2
  one = s32[] constant(1)
  next = s32[] add(i, one)
  ROOT r = $0 tuple(next, y, recv, send)
}
ENTRY main {
  x = s32[2] parameter(0)
  t = token[] after-all()
  recv = $1 recv(t), $2
  send = $1 send(x, t), $2
  zero = s32[] constant(0)
  initial = $0 tuple(zero, x, recv, send)
  loop = $0 while(initial), condition=more, body=body
  receiving = $1 get-tuple-element(loop), index=2
  sending = $1 get-tuple-element(loop), index=3
  received = (s32[2], token[]) recv-done(receiving)
  sent = token[] send-done(sending)
  ROOT data = s32[2] get-tuple-element(received), index=0
})",
      kState, "(s32[2], u32[], token[])",
      "frontend_attributes={_xla_send_recv_source_target_pairs={{0,1},{1,2}}}");
  for (const CompileOptions& options : {kUnoptimised, CompileOptions()}) {
    const auto job = Job::Start(Module(3, CountTo("more", kState, 3) + computations), options);
    ASSERT_TRUE(job);
    job->NumberArguments();
    for (int run = 0; run < 2; ++run) {
      XL_ASSERT_OK(job->Execute());
      EXPECT_EQ(job->Result(0), (PerDevice{{0, 0}, {1, 2}, {6, 10}}));
    }
  }
}

}  // namespace
}  // namespace xla_like
