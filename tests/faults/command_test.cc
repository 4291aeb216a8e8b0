// What the command prints when a rank is lost, late or out of order, and `xla_like status`.

#include <sys/resource.h>

#include <csignal>
#include <list>

#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "absl/time/clock.h"
#include "xla_like/io/json.h"
#include "xla_like/tests/command_process.h"
#include "xla_like/tests/modules.h"

namespace xla_like {
namespace {

constexpr const char* kProcessBackends[] = {"shm", "gloo", "tcp"};

// Rank 1 takes the branch $0 and the others $1, on a condition that only a run can work out.
constexpr char kBranches[] = R"(HloModule branches, replica_count=3
add {
  x = f32[] parameter(0)
  y = f32[] parameter(1)
  ROOT z = f32[] add(x, y)
}
odd {
  x = f32[4] parameter(0)
  $0
}
even {
  x = f32[4] parameter(0)
  $1
}
ENTRY main {
  x = f32[4] parameter(0)
  flag = pred[] parameter(1)
  ROOT y = f32[4] conditional(flag, x, x), true_computation=odd, false_computation=even
})";
constexpr char kSum[] =
    R"(ROOT sum = f32[4] all-reduce(x), to_apply=add, metadata={source_file="train.py" source_line=12})";

Ending RunBranches(const char* backend, const char* odd, const char* even) {
  const ScratchFolder inputs;
  inputs.WriteArray<float>("arg0.npy", "f32[4]", {1, 2, 3, 4});
  inputs.WriteArray<uint8_t>("arg1.npy", "pred[3]", {0, 1, 0});
  return RunCommand({"run", "-", "--backend", backend, "--inputs", inputs.Path()},
                    absl::Substitute(kBranches, odd, even));
}

int Count(absl::string_view text, absl::string_view part) {
  return std::vector<absl::string_view>(absl::StrSplit(text, part)).size() - 1;
}

// Asks until the answer has `part`.
Ending AwaitStatus(const Arguments& arguments, absl::string_view part) {
  for (const absl::Time end = absl::Now() + absl::Minutes(1);;) {
    Ending ending = RunCommand(arguments);
    if (absl::StrContains(ending.out, part) || absl::Now() > end) return ending;
    absl::SleepFor(absl::Milliseconds(100));
  }
}

Arguments StatusOf(const CommandProcess& job) {
  return {"status", "--pid", std::to_string(job.pid())};
}

// Returns the status once every rank has shown its peers that it is in the loop.
Ending AwaitLoop(const CommandProcess& job) {
  AwaitStatus(StatusOf(job), "done     permute");
  return AwaitStatus(StatusOf(job), "task 1 (rank 1): running");
}

class EveryBackendTest : public testing::TestWithParam<const char*> {};

TEST_P(EveryBackendTest, AnOrderThatDiffersAcrossCliquesShowsBothSides) {
  const Ending ending = RunBranches(
      GetParam(), "ROOT other = f32[4] all-reduce(x), replica_groups={{2,1,0}}, to_apply=add",
      kSum);
  EXPECT_TRUE(ending.Complained({"wait for one another", "at sum [train.py:12, <stdin>:13]",
                                 "at other [<stdin>:9] on clique {2,1,0}", "ranks 0,2: failed"}));
  EXPECT_EQ(Count(ending.err, "flight report"), 1);
}

TEST_P(EveryBackendTest, ARankThatSkipsAnInstructionIsNamed) {
  EXPECT_TRUE(RunBranches(GetParam(), "ROOT same = f32[4] negate(x)", kSum)
                  .Complained({"rank 1", "failed   all-reduce #1", "train.py:12"}));
}

INSTANTIATE_TEST_SUITE_P(, EveryBackendTest, testing::Values("threads", "shm", "gloo", "tcp"));

TEST(MismatchTest, TuplesOfOneSizeButOtherShapesDoNotMeet) {
  constexpr char kModule[] = R"(HloModule tuples, replica_count=2
    ENTRY main {
      t = token[] after-all()
      data = (f32[2], s32[1]) parameter(0)
      recv = ((s32[1], f32[2]), u32[], token[]) recv(t), frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}
      send = ((f32[2], s32[1]), u32[], token[]) send(data, t), frontend_attributes={_xla_send_recv_source_target_pairs={{0,1}}}
      received = ((s32[1], f32[2]), token[]) recv-done(recv)
      sent = token[] send-done(send)
      ROOT y = (s32[1], f32[2]) get-tuple-element(received), index=0
    })";
  EXPECT_TRUE(RunCommand({"run", "-"}, kModule).Complained({"at send", "at recv", "a tuple"}));
}

TEST(MismatchTest, RaggedOffsetsOutsideTheResultAreRefused) {
  constexpr char kModule[] = R"(HloModule ragged, replica_count=2
    ENTRY main {
      x = f32[4] parameter(0)
      starts = s64[2] constant({0, 2})
      sizes = s64[2] constant({2, 2})
      places = s64[2] constant({0, 9223372036854775807})
      ROOT y = f32[4] ragged-all-to-all(x, x, starts, sizes, places, sizes), replica_groups={{0,1}}
    })";
  for (const char* backend : kProcessBackends) {
    EXPECT_TRUE(RunCommand({"run", "-", "--backend", backend}, kModule)
                    .Complained({"row 9223372036854775807", "receive buffer"}));
  }
}

// At default settings, so the three backends wait side by side.
TEST(FrozenRankTest, StatusShowsItAWarningNamesItAndAnErrorEndsTheJob) {
  std::list<CommandProcess> jobs;
  for (const char* backend : kProcessBackends) {
    const CommandProcess& job =
        jobs.emplace_back(Arguments{"run", "-", "--backend", backend}, kEndlessModule);
    EXPECT_TRUE(AwaitLoop(job).Printed({"task 1 (rank 1): running", "at y"}));
    kill(job.AwaitRanks(3).at(1), SIGSTOP);
  }
  EXPECT_TRUE(AwaitStatus(StatusOf(jobs.back()), "waits for rank 1")
                  .Printed({"task 1 (rank 1): does not answer", "pending  permute",
                            "rank 1: silent", "at y [<stdin>:9]"}));
  for (CommandProcess& job : jobs) {
    const Ending ending = job.Wait();
    EXPECT_EQ(ending.status, 1);
    EXPECT_GE(Count(ending.err, "has waited 10s for rank 1"), 1) << ending.err;
    const std::string error = ending.err.substr(ending.err.rfind("xla_like: "));
    EXPECT_NE(error.substr(0, error.find('\n')).find("rank 1"), std::string::npos) << error;
    EXPECT_EQ(Count(error, "flight report"), 1) << error;
  }
}

TEST(KilledRankTest, TheReportShowsWhatEveryRankDidLast) {
  for (const char* backend : kProcessBackends) {
    CommandProcess job({"run", "-", "--backend", backend}, kEndlessModule);
    AwaitLoop(job);
    kill(job.AwaitRanks(3).at(1), SIGKILL);
    EXPECT_TRUE(job.Wait().Complained(
        {"rank 1 was killed", "rank 1: died", "failed   permute", "[<stdin>:9]"}));
  }
}

TEST(StatusTest, AsksAJobOfSeveralCommandsByItsAddress) {
  const std::string address = FreeAddress();
  const Arguments status = {"status", "--address", address};
  const auto task = [&](const char* id) -> Arguments {
    return {"run", "-", "--num_nodes=2", "--address", address, "--task_id", id};
  };
  const CommandProcess first(task("0"), kEndlessModule);
  EXPECT_TRUE(AwaitStatus(status, "task 1").Printed({"task 1 (ranks 1-2): has not joined"}));
  const CommandProcess second(task("1"), kEndlessModule);
  EXPECT_TRUE(AwaitStatus(status, "at y").Printed({"task 1 (ranks 1-2): running", "at y"}));
  XL_ASSERT_OK_AND_ASSIGN(
      const auto json, ParseJsonObject(RunCommand({"status", "--json", "--address", address}).out));
  EXPECT_TRUE(json.contains("tasks") && json.contains("report"));
}

TEST(StatusTest, NeedsAJob) {
  EXPECT_TRUE(RunCommand({"status"}).Complained({"--address or --pid"}, 2));
  EXPECT_TRUE(RunCommand({"status", "--pid", std::to_string(getpid())}).Complained({"--address"}));
}

// The limit on the size of files stands for a disk that is full.
TEST(FullDiskTest, SaysWhatWasNeededAndKeepsTheOldOutputs) {
  const ScratchFolder outputs;
  outputs.Write("out0.npy", "earlier");
  rlimit before = {};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {1 << 20, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  CommandProcess command({"run", "-", "--backend=tcp", "--outputs", outputs.Path()},
                         "HloModule m, replica_count=2\n"
                         "ENTRY e { ROOT x = u8[1000000] iota(), iota_dimension=0 }");
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_TRUE(command.Wait().Complained({"out0.npy", "it needs 2000128 bytes"}));
  EXPECT_EQ(outputs.List(), std::vector<std::string>{"out0.npy"});
  EXPECT_EQ(outputs.Read("out0.npy"), "earlier");
}

}  // namespace
}  // namespace xla_like
