#include "tests/runtime/random_program.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "tests/runtime/support.h"

namespace xla_like {
namespace {

using absl::StrCat;
using absl::Substitute;
using Array = RandomProgram::Array;
using Arrays = std::vector<Array>;
using Picks = std::vector<int>;
constexpr int kDevices = RandomProgram::kDevices, kRows = RandomProgram::kRows;

// A computation over arrays of one shape, named v0, v1 and so on.
struct Block {
  int count = 0;
  std::string text;
  std::vector<std::function<void(Arrays&)>> steps;  // Each appends the arrays that it defines.
  std::vector<std::string> dones;                   // Of sends that are under way.
};

class Generator {
 public:
  Generator(uint32_t seed, int width)
      : random_(seed), width_(width), shape_(Substitute("s32[$0,$1]", kRows, width)) {}

  RandomProgram Run() {
    const int arity = 1 + Below(4);
    Block entry;
    for (int i = 0; i < arity; ++i) Define(entry, StrCat("parameter(", i, ")"));
    const RandomProgram::Model model = Fill(entry, 2, true, arity + Below(2), "");
    Picks donated(arity);
    std::iota(donated.begin(), donated.end(), 0);
    std::shuffle(donated.begin(), donated.end(), random_);
    std::vector<std::string> aliases;
    for (int i = Below(2); i < arity; ++i)
      aliases.push_back(Substitute("{$0}: ($1, {})", i, donated[i]));
    return {Module(kDevices, StrCat(computations_, "ENTRY main {\n", entry.text, "}\n"),
                   StrCat(", input_output_alias={", absl::StrJoin(aliases, ", "), "}")),
            model};
  }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  std::string NewName() { return StrCat("t", names_++); }

  // Recent arrays are likelier, which makes for chains that can run in place.
  Picks Pick(const Block& block, int count) {
    Picks picks(count);
    for (int& pick : picks)
      pick = block.count - 1 - Below(1 + Below(block.count * 2)) % block.count;
    return picks;
  }
  static std::string Names(const Picks& picks) { return StrCat("v", absl::StrJoin(picks, ", v")); }
  static Arrays Select(const Arrays& arrays, const Picks& picks) {
    Arrays selected;
    for (int pick : picks) selected.push_back(arrays[pick]);
    return selected;
  }
  std::string Tuple(int count, absl::string_view prefix = "") const {
    return StrCat("(", prefix, absl::StrJoin(std::vector(count, shape_), ", "), ")");
  }

  std::string Line(Block& block, absl::string_view shape, absl::string_view operation) {
    std::string name = NewName();
    absl::StrAppend(&block.text, "  ", name, " = ", shape, " ", operation, "\n");
    return name;
  }
  void Define(Block& block, absl::string_view operation) {
    absl::StrAppend(&block.text, "  v", block.count++, " = ", shape_, " ", operation, "\n");
  }
  void Unpack(Block& block, absl::string_view tuple, int count, int first = 0) {
    for (int i = 0; i < count; ++i) {
      Define(block, Substitute("get-tuple-element($0), index=$1", tuple, first + i));
    }
  }

  // Models a new array by its elements: element(at, device, row, column), where at(device, row,
  // column) reads array `from`.
  template <typename Element>
  void ModelElements(Block& block, int from, Element element) {
    block.steps.push_back([=, width = width_](Arrays& arrays) {
      const uint32_t* source = arrays[from].data();
      const auto at = [&](int d, int r, int c) { return source[(d * kRows + r) * width + c]; };
      Array result(arrays[from].size());
      uint32_t* out = result.data();
      for (int i = 0, count = static_cast<int>(result.size()); i < count; ++i) {
        out[i] = element(at, i / width / kRows, i / width % kRows, i % width);
      }
      arrays.push_back(std::move(result));
    });
  }

  void AddArithmetic(Block& block) {
    const Picks picks = Pick(block, 2);
    const bool add = Below(2) == 0;
    Define(block, StrCat(add ? "add(" : "xor(", Names(picks), ")"));
    block.steps.emplace_back([=](Arrays& arrays) {
      Array result = arrays[picks[0]];
      const uint32_t* other = arrays[picks[1]].data();
      for (uint32_t& x : result) x = add ? x + *other++ : x ^ *other++;
      arrays.push_back(std::move(result));
    });
  }

  void AddReverse(Block& block) {
    const int x = Pick(block, 1)[0];
    Define(block, StrCat("reverse(v", x, "), dimensions={0}"));
    ModelElements(block, x, [](auto at, int d, int r, int c) { return at(d, kRows - 1 - r, c); });
  }

  void AddUpdate(Block& block) {
    const Picks picks = Pick(block, 2);
    const int from = Below(kRows), to = Below(kRows);
    const std::string row =
        Line(block, StrCat("s32[1,", width_, "]"),
             Substitute("slice(v$0), slice={[$1:$2], [0:$3]}", picks[1], from, from + 1, width_));
    const std::string start = Line(block, "s32[]", StrCat("constant(", to, ")"));
    // The second start is clamped to 0.
    Define(block, Substitute("dynamic-update-slice(v$0, $1, $2, $2)", picks[0], row, start));
    block.steps.emplace_back([=, width = width_](Arrays& arrays) {
      Array result = arrays[picks[0]];
      for (int d = 0; d < kDevices; ++d) {
        std::copy_n(&arrays[picks[1]][(d * kRows + from) * width], width,
                    &result[(d * kRows + to) * width]);
      }
      arrays.push_back(std::move(result));
    });
  }

  void AddAllReduce(Block& block) {
    const Picks picks = Pick(block, 1 + Below(3));
    const int partner = 1 + Below(2), count = static_cast<int>(picks.size());
    const std::string operation =
        Substitute("all-reduce($0), replica_groups=$1, to_apply=sum", Names(picks),
                   partner == 1 ? "{{0,1},{3,2}}" : "{{0,2},{1,3}}");
    count == 1 ? Define(block, operation)
               : Unpack(block, Line(block, Tuple(count), operation), count);
    for (int x : picks) {
      ModelElements(block, x, [=](auto at, int d, int r, int c) {
        return at(d, r, c) + at(d ^ partner, r, c);
      });
    }
  }

  void AddScatterAndGather(Block& block) {
    const int x = Pick(block, 1)[0];
    const std::string shard =
        Line(block, Substitute("s32[$0,$1]", kRows, width_ / kDevices),
             StrCat("reduce-scatter(v", x, "), replica_groups={}, dimensions={1}, to_apply=sum"));
    Define(block, StrCat("all-gather(", shard, "), replica_groups={}, dimensions={1}"));
    ModelElements(block, x, [](auto at, int, int r, int c) {
      return at(0, r, c) + at(1, r, c) + at(2, r, c) + at(3, r, c);
    });
  }

  void AddAllToAll(Block& block) {
    const int x = Pick(block, 1)[0], dimension = Below(2), w = width_ / kDevices;
    Define(block, Substitute("all-to-all(v$0), replica_groups={}, dimensions={$1}", x, dimension));
    ModelElements(block, x, [=](auto at, int d, int r, int c) {
      return dimension == 0 ? at(r, d, c) : at(c / w, r, d * w + c % w);
    });
  }

  // A permute, or the same by send and recv.
  void AddShift(Block& block, bool point_to_point) {
    const int x = Pick(block, 1)[0], shift = Below(kDevices), left_out = Below(2 * kDevices);
    std::vector<std::string> list;
    for (int d = 0; d < kDevices; ++d) {
      if (d != left_out) list.push_back(Substitute("{$0,$1}", (d + shift) % kDevices, d));
    }
    const std::string pairs = StrCat("source_target_pairs={", absl::StrJoin(list, ","), "}");
    if (point_to_point) {
      const std::string context = StrCat("(", shape_, ", u32[], token[])");
      const std::string peers = StrCat("frontend_attributes={_xla_send_recv_", pairs, "}");
      const std::string token = Line(block, "token[]", "after-all()");
      const std::string recv = Line(block, context, Substitute("recv($0), $1", token, peers));
      const std::string send =
          Line(block, context, Substitute("send(v$0, $1), $2", x, token, peers));
      block.dones.push_back(StrCat("send-done(", send, ")"));
      Unpack(block, Line(block, StrCat("(", shape_, ", token[])"), StrCat("recv-done(", recv, ")")),
             1);
    } else {
      Define(block, Substitute("collective-permute(v$0), $1", x, pairs));
    }
    ModelElements(block, x, [=](auto at, int d, int r, int c) {
      return d == left_out ? 0 : at((d + shift) % kDevices, r, c);
    });
  }

  void AddWhile(Block& block, int depth, bool communicate) {
    const int arity = 1 + Below(4), trips = Below(4);
    const std::string state = Tuple(arity, "s32[], "), name = NewName();
    Block body;
    const std::string parameter = Line(body, state, "parameter(0)");
    const std::string i =
        Line(body, "s32[]", StrCat("get-tuple-element(", parameter, "), index=0"));
    const std::string one = Line(body, "s32[]", "constant(1)");
    const std::string next = Line(body, "s32[]", Substitute("add($0, $1)", i, one));
    Unpack(body, parameter, arity, 1);
    const RandomProgram::Model model = Fill(body, depth, communicate, arity, next + ", ");
    absl::StrAppend(&computations_, CountTo(name + "_more", state, trips), name, " {\n", body.text,
                    "}\n");

    const Picks picks = Pick(block, arity);
    const std::string zero = Line(block, "s32[]", "constant(0)");
    const std::string initial = Line(block, state, Substitute("tuple($0, $1)", zero, Names(picks)));
    Unpack(block,
           Line(block, state, Substitute("while($0), condition=$1_more, body=$1", initial, name)),
           arity, 1);
    block.steps.emplace_back([=](Arrays& arrays) {
      Arrays carried = Select(arrays, picks);
      for (int trip = 0; trip < trips; ++trip) carried = model(carried);
      arrays.insert(arrays.end(), carried.begin(), carried.end());
    });
  }

  // Devices below a threshold take the first branch. Branches communicate only if all agree.
  void AddConditional(Block& block, int depth, bool communicate) {
    const int results = 1 + Below(3), threshold = Below(2) ? Below(2) * kDevices : 2;
    const std::string name = NewName();
    Picks picks[2] = {Pick(block, 1 + Below(3))};
    picks[1] = Below(2) ? picks[0] : Pick(block, 1 + Below(3));
    RandomProgram::Model models[2];
    std::string operands[2];
    for (int side : {0, 1}) {
      const int arity = static_cast<int>(picks[side].size());
      Block branch;
      Unpack(branch, Line(branch, Tuple(arity), "parameter(0)"), arity);
      models[side] = Fill(branch, depth, communicate && threshold != 2, results, "");
      absl::StrAppend(&computations_, name, "_", side, " {\n", branch.text, "}\n");
      operands[side] = Line(block, Tuple(arity), StrCat("tuple(", Names(picks[side]), ")"));
    }
    const std::string id = Line(block, "u32[]", "replica-id()");
    const std::string limit = Line(block, "u32[]", StrCat("constant(", threshold, ")"));
    const std::string below =
        Line(block, "pred[]", Substitute("compare($0, $1), direction=LT", id, limit));
    Unpack(block,
           Line(block, Tuple(results),
                Substitute("conditional($0, $1, $2), true_computation=$3_0, false_computation=$3_1",
                           below, operands[0], operands[1], name)),
           results);
    block.steps.emplace_back([=, size = threshold * kRows * width_](Arrays& arrays) {
      const Arrays first = models[0](Select(arrays, picks[0]));
      Arrays second = models[1](Select(arrays, picks[1]));
      for (int i = 0; i < results; ++i) std::copy_n(first[i].begin(), size, second[i].begin());
      arrays.insert(arrays.end(), second.begin(), second.end());
    });
  }

  void AddOperation(Block& block, int depth, bool communicate) {
    switch (const int choice = Below(communicate ? 13 : 7)) {
      case 0:
        return AddReverse(block);
      case 1:
      case 2:
        return AddUpdate(block);
      case 3:
        return depth > 0 ? AddWhile(block, depth - 1, communicate) : AddArithmetic(block);
      case 4:
        return depth > 0 ? AddConditional(block, depth - 1, communicate) : AddArithmetic(block);
      case 7:
      case 8:
        return AddAllReduce(block);
      case 9:
        return AddScatterAndGather(block);
      case 10:
        return AddAllToAll(block);
      case 11:
      case 12:
        return AddShift(block, choice == 12);
      default:
        return AddArithmetic(block);
    }
  }

  // Adds operations and a root. `counter` is what the root holds before its arrays.
  RandomProgram::Model Fill(Block& block, int depth, bool communicate, int results,
                            const std::string& counter) {
    for (int left = Below(5 + 5 * depth); left >= 0; --left) {
      if (left > 0) AddOperation(block, depth, communicate);
      while (!block.dones.empty() && (left == 0 || Below(2) == 0)) {
        Line(block, "token[]", block.dones.back());
        block.dones.pop_back();
      }
    }
    const Picks picks = Pick(block, results);
    absl::StrAppend(&block.text, "  ROOT root = ", Tuple(results, counter.empty() ? "" : "s32[], "),
                    " tuple(", counter, Names(picks), ")\n");
    return [picks, steps = block.steps](Arrays arrays) {
      for (const auto& step : steps) step(arrays);
      return Select(arrays, picks);
    };
  }

  std::mt19937 random_;
  const int width_;
  const std::string shape_;
  int names_ = 0;
  std::string computations_;
};

}  // namespace

RandomProgram RandomProgram::Generate(uint32_t seed, int width) {
  return Generator(seed, width).Run();
}

}  // namespace xla_like
