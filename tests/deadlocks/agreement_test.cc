// What the search for deadlocks says of random modules, against what the runtime does with them.

#include <cstdlib>
#include <future>
#include <iostream>
#include <random>
#include <thread>

#include "absl/strings/substitute.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/test_support.h"
#include "xla_like/hlo/analysis/deadlocks.h"
#include "xla_like/loaded_executable.h"

namespace xla_like {
namespace {

constexpr int kRanks = 4;

// Each computation takes and gives the state: two arrays, so that not all depends on all.
class RandomModule {
 public:
  explicit RandomModule(int seed)
      : random_(seed),
        // A large send waits for its recv.
        array_(Below(4) == 0 ? "s32[40000]" : "s32[2]"),
        state_(absl::Substitute("($0, $0)", array_)) {
    const std::string main = Computation(2);
    absl::SubstituteAndAppend(
        &text_, "ENTRY e {\n  p = $0 parameter(0)\n  ROOT r = $0 call(p), to_apply=$1\n}\n", state_,
        main);
  }

  const std::string& text() const { return text_; }

 private:
  struct Body {
    std::string lines;
    std::string arrays[2];
    std::string token;
    std::vector<std::string> owed;  // Pairs that lack a send, or with a "-" before them a recv.
  };

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  std::string Pick(std::initializer_list<const char*> choices) {
    return choices.begin()[Below(static_cast<int>(choices.size()))];
  }

  template <typename... Parts>
  std::string Add(Body& body, const std::string& shape, absl::string_view format,
                  const Parts&... parts) {
    const std::string name = absl::StrCat("v", ++count_);
    absl::StrAppend(&body.lines, "  ", name, " = ", shape, " ", absl::Substitute(format, parts...),
                    "\n");
    return name;
  }

  std::string Define(const Body& body) {
    const std::string name = absl::StrCat("c", ++count_);
    absl::StrAppend(&text_, name, " {\n", body.lines, "}\n");
    return name;
  }

  std::string Pack(Body& body) {
    return Add(body, state_, "tuple($0, $1)", body.arrays[0], body.arrays[1]);
  }
  void Unpack(Body& body, const std::string& state) {
    for (int i : {0, 1})
      body.arrays[i] = Add(body, array_, "get-tuple-element($0), index=$1", state, i);
  }

  std::string Computation(int depth) {
    Body body;
    Unpack(body, Add(body, state_, "parameter(0)"));
    body.token = Add(body, "token[]", "after-all()");
    for (int steps = Below(3) + depth; steps > 0; --steps) Step(body, depth);
    while (!body.owed.empty() && Below(12) != 0) Repay(body);
    Pack(body);
    return Define(body);
  }

  void Step(Body& body, int depth) {
    switch (Below(depth > 0 ? 7 : 5)) {
      case 0:
      case 1:
        return Collective(body);
      case 2:
      case 3: {
        const std::string pairs =
            Pick({"{0,1}", "{1,0}", "{0,1},{1,0}", "{0,1},{1,2},{2,3}", "{2,3},{3,2}"});
        const bool sends = Below(2) == 0;
        Transfer(body, pairs, sends);
        return body.owed.push_back(sends ? "-" + pairs : pairs);
      }
      case 4:
        return body.owed.empty() ? void() : Repay(body);
      case 5:
        return Conditional(body, depth);
      default:
        return Loop(body, depth);
    }
  }

  void Repay(Body& body) {
    const std::string owed = std::move(body.owed.back());
    body.owed.pop_back();
    Transfer(body, owed.substr(owed[0] == '-'), owed[0] != '-');
  }

  void Collective(Body& body) {
    const std::string groups = Pick({"{}", "{{0,1},{2,3}}", "{{0,1},{2,3}}", "{{0,2},{1,3}}"});
    const std::string format = Pick({"all-reduce($0), replica_groups=$1, to_apply=add",
                                     "all-reduce($0), replica_groups=$1, to_apply=add",
                                     "collective-broadcast($0), replica_groups=$1",
                                     "collective-permute($0), source_target_pairs={{0,1},{1,2}}"});
    std::string& array = body.arrays[Below(2)];
    array = absl::StrContains(format, "$1") ? Add(body, array_, format, array, groups)
                                            : Add(body, array_, format, array);
  }

  void Transfer(Body& body, const std::string& pairs, bool sends) {
    const std::string context = absl::StrCat("(", array_, ", u32[], token[])");
    std::string& array = body.arrays[Below(2)];
    std::string start =
        Add(body, context, "$0$1), frontend_attributes={_xla_send_recv_source_target_pairs={$2}}",
            sends ? "send(" + array + ", " : "recv(", body.token, pairs);
    if (Below(5) == 0) {
      const std::string wrapped = Add(body, "(" + context + ")", "tuple($0)", start);
      const std::string kept = Add(body, "(" + context + ")", "opt-barrier($0)", wrapped);
      start = Add(body, context, "get-tuple-element($0), index=0", kept);
    }
    if (sends) return void(Add(body, "token[]", "send-done($0)", start));
    const std::string done = Add(body, "(" + array_ + ", token[])", "recv-done($0)", start);
    array = Add(body, array_, "add($0, $1)", array,
                Add(body, array_, "get-tuple-element($0), index=0", done));
    if (Below(4) == 0) body.token = Add(body, "token[]", "get-tuple-element($0), index=1", done);
  }

  // From 0 to 2: a constant, or from the rank's id, its own data or data that all agree on.
  std::string SmallNumber(Body& body) {
    const int source = Below(5);
    if (source == 0) return Add(body, "s32[]", "constant($0)", Below(3));
    std::string number = Add(body, "s32[]", "convert($0)", Add(body, "u32[]", "replica-id()"));
    if (source >= 3) {
      number = Add(body, "s32[]", "reshape($0)",
                   Add(body, "s32[1]", "slice($0), slice={[0:1]}", body.arrays[0]));
      if (Below(3) != 0) number = Add(body, "s32[]", "all-reduce($0), to_apply=add", number);
    }
    const std::string two = Add(body, "s32[]", "constant(2)");
    return Add(body, "s32[]", "$0($1, $2)",
               source >= 3 ? "and" : Pick({"divide", "divide", "remainder"}), number, two);
  }

  void Conditional(Body& body, int depth) {
    const std::string selector = SmallNumber(body), state = Pack(body);
    const std::string first = Computation(depth - 1);
    const std::string second = Below(4) == 0 ? first : Computation(depth - 1);
    Unpack(body, Add(body, state_, "conditional($0, $1, $1), branch_computations={$2, $3}",
                     selector, state, first, second));
  }

  void Loop(Body& body, int depth) {
    const std::string counted = "(s32[], " + state_ + ")";
    Body more, trip;
    const std::string left =
        Add(more, "s32[]", "get-tuple-element($0), index=0", Add(more, counted, "parameter(0)"));
    Add(more, "pred[]", "compare($0, $1), direction=GT", left, Add(more, "s32[]", "constant(0)"));
    const std::string before = Add(trip, counted, "parameter(0)");
    const std::string count = Add(trip, "s32[]", "get-tuple-element($0), index=0", before);
    const std::string fewer =
        Add(trip, "s32[]", "subtract($0, $1)", count, Add(trip, "s32[]", "constant(1)"));
    const std::string state = Add(trip, state_, "get-tuple-element($0), index=1", before);
    const std::string after =
        Add(trip, state_, "call($0), to_apply=$1", state, Computation(depth - 1));
    Add(trip, counted, "tuple($0, $1)", fewer, after);
    const std::string trips = SmallNumber(body), condition = Define(more);
    const std::string initial = Add(body, counted, "tuple($0, $1)", trips, Pack(body));
    const std::string loop =
        Add(body, counted, "while($0), condition=$1, body=$2", initial, condition, Define(trip));
    Unpack(body, Add(body, state_, "get-tuple-element($0), index=1", loop));
  }

  std::mt19937 random_;
  const std::string array_;
  const std::string state_;
  std::string text_ = absl::StrCat("HloModule m, replica_count=", kRanks,
                                   "\nadd {\n  a = s32[] parameter(0)\n  b = s32[] parameter(1)\n  "
                                   "ROOT c = s32[] add(a, b)\n}\n");
  int count_ = 0;
};

absl::Status Execute(const Executable& executable, int seed, absl::Duration timeout) {
  XL_ASSIGN_OR_RETURN(const auto collectives, CreateCollectives("threads"));
  XL_ASSIGN_OR_RETURN(LoadedExecutable loaded, LoadedExecutable::Load(executable, *collectives));
  std::promise<void> finished;
  const std::jthread watchdog([&, done = finished.get_future()] {
    if (done.wait_for(absl::ToChronoMilliseconds(timeout)) == std::future_status::ready) return;
    for (LoadedDevice& device : loaded.devices())
      device.Abort(absl::DeadlineExceededError("stuck"));
  });
  const absl::Status status =
      loaded.ForEachDevice([&](int rank, LoadedDevice& device) -> absl::Status {
        XL_ASSIGN_OR_RETURN(DeviceBuffers buffers, loaded.AllocateBuffers());
        *reinterpret_cast<int32_t*>(buffers.arguments[0].data()) = (seed >> rank) & 3;
        return device.Execute(buffers);
      });
  finished.set_value();
  return status;
}

TEST(AgreementTest, CertainDeadlocksNeverFinishAndCleanModulesAlwaysDo) {
  const char* asked = std::getenv("XLA_LIKE_TEST_SEEDS");
  const int num_seeds = asked == nullptr ? 200 : std::stoi(asked);
  int certain = 0, clean = 0;
  for (int seed = 0; seed < num_seeds; ++seed) {
    const RandomModule module(seed);
    SCOPED_TRACE(absl::StrCat("seed ", seed, "\n", module.text()));
    XL_ASSERT_OK_AND_ASSIGN(
        const Executable executable,
        Executable::Compile(module.text(), {.passes = {.optimize = seed % 3 != 0}}));
    const DeadlockReport report = FindDeadlocks(executable.module(), executable.grid());
    ASSERT_TRUE(report.complete);
    if (!report.certain.ok()) {
      ++certain;
      // A short limit can only hide a wrong verdict, never fail a right one.
      ASSERT_FALSE(Execute(executable, seed, absl::Milliseconds(20)).ok()) << report.certain;
    } else if (report.possible.empty()) {
      ++clean;
      XL_ASSERT_OK(Execute(executable, seed, absl::Seconds(30)));
    }
  }
  std::cout << certain << " certain and " << clean << " clean of " << num_seeds << "\n";
  EXPECT_GT(certain, num_seeds / 8);
  EXPECT_GT(clean, num_seeds / 8);
}

}  // namespace
}  // namespace xla_like
