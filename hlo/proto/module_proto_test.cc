#include "xla_like/hlo/proto/module_proto.h"

#include <fstream>
#include <random>
#include <sstream>

#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

#define EXPECT_CONTAINS(text, part) EXPECT_PRED2(Contains, text, part)
bool Contains(const std::string& text, const char* part) { return text.find(part) != text.npos; }

// Protos are written here by hand, with XLA's numbers, so that a mistake in hlo.proto shows.
std::string Varint(uint64_t value) {
  const std::string low(1, static_cast<char>(value & 0x7F));
  return value < 0x80 ? low : static_cast<char>(low[0] | 0x80) + Varint(value >> 7);
}
std::string Int(int field, int64_t value) { return Varint(field << 3) + Varint(value); }
std::string Bytes(int field, const std::string& value) {
  return Varint(field << 3 | 2) + Varint(value.size()) + value;
}
std::string Array(int type, std::initializer_list<int64_t> dims) {
  std::string shape = Int(2, type);
  for (int64_t size : dims) shape += Int(3, size);
  return shape;
}
const std::string kVector = Array(11, {2});

std::string Instruction(const std::string& name, const std::string& opcode, int64_t id,
                        const std::string& rest = "", const std::string& shape = kVector) {
  return Bytes(2, Bytes(1, name) + Bytes(2, opcode) + Bytes(3, shape) + Int(35, id) + rest);
}

// Has the parameter "x", with id 1, and the root "y", with id 2.
std::string Module(const std::string& opcode, const std::string& rest,
                   const std::string& shape = kVector) {
  const std::string body =
      Instruction("x", "parameter", 1) + Instruction("y", opcode, 2, rest, shape);
  return Bytes(1, "m") + Bytes(2, "e") + Bytes(3, Bytes(1, "e") + body + Int(5, 7) + Int(6, 2)) +
         Int(6, 7);
}
const std::string kOnX = Int(36, 1);

std::string RootOf(const std::string& proto) {
  const auto module = ReadModule(proto, "m.pb");
  return module.ok() ? PrintInstruction(*(*module)->entry()->root()) : module.status().ToString();
}

std::string ThroughProto(absl::string_view text, ProtoKind kind = ProtoKind::kHloModuleProto) {
  const auto convert = [&]() -> absl::StatusOr<std::string> {
    XL_ASSIGN_OR_RETURN(const auto module, ParseModule(text));
    XL_ASSIGN_OR_RETURN(const std::string bytes, SerializeModule(*module, kind));
    XL_ASSIGN_OR_RETURN(const auto again, ReadModule(bytes));
    return PrintModule(*again);
  };
  const absl::StatusOr<std::string> printed = convert();
  return printed.ok() ? *printed : printed.status().ToString();
}

std::string Printed(absl::string_view text) { return PrintModule(**ParseModule(text)); }

std::string EveryAttribute() {
  std::stringstream text;
  text << std::ifstream("hlo/proto/testdata/every_attribute.hlo").rdbuf();
  return text.str();
}

TEST(ModuleProtoTest, KeepsEveryAttribute) {
  const std::string text = EveryAttribute();
  XL_ASSERT_OK(ParseAndVerify(text).status());
  EXPECT_EQ(ThroughProto(text), Printed(text));
  EXPECT_EQ(ThroughProto(text, ProtoKind::kHloProto), Printed(text));
}

TEST(ModuleProtoTest, KeepsLiteralsOfEveryTypeAndLayout) {
  std::mt19937 random(1);
  for (const ElementTypeInfo& info : kElementTypes) {
    const Shape shape = Shape(info.type, {2, 3, 4}).WithLayout({0, 2, 1});
    Literal literal(shape);
    for (int i = 0; i < 24; ++i) literal.SetInteger(i, static_cast<int32_t>(random()) >> (i + 7));
    const std::string text = absl::StrCat("e { c = ", shape.ToStringWithLayout(), " constant(",
                                          PrintLiteral(literal), ") }");
    EXPECT_EQ(ThroughProto(text), Printed(text));
  }
}

TEST(ModuleProtoTest, ReadsALiteralInItsLayoutsOrder) {
  const std::string shape = Array(4, {2, 3}) + Bytes(5, Int(1, 0) + Int(1, 1));
  const std::string literal = Bytes(1, shape) + Bytes(4, "\1\2\3\4\5") + Int(4, -6);
  EXPECT_EQ(RootOf(Module("constant", Bytes(8, literal), shape)),
            "%y = s32[2,3]{0,1} constant({{1, 3, 5}, {2, 4, -6}})");
  const std::string s4 = Array(21, {2});
  EXPECT_EQ(RootOf(Module("constant", Bytes(8, Bytes(1, s4) + Bytes(21, "\1\16")), s4)),
            "%y = s4[2] constant({1, -2})");
}

TEST(ModuleProtoTest, ReadsEveryEncodingOfGroups) {
  const std::string lists = Bytes(1, Int(1, 0) + Int(1, 2)) + Bytes(1, Bytes(1, "\1\3"));
  const std::string iota = Int(1, 2) + Int(2, 2) + Bytes(3, "\2\2") + Int(4, 1) + Int(4, 0);
  const std::string mesh = Bytes(1, Bytes(1, "a") + Int(2, 4));
  const std::string outer_half = Bytes(2, Bytes(2, Int(1, 1) + Int(2, 2)));
  const std::string shuffled = mesh + Bytes(3, Bytes(1, "\2\2") + Int(2, 1) + Int(2, 0));
  const std::string inner_half = Bytes(2, Bytes(2, Int(1, 2) + Int(2, 2)));
  for (const std::string& groups :
       {Bytes(49, Int(1, 0) + Int(1, 2)) + Bytes(49, Bytes(1, "\1\3")), Bytes(87, lists),
        Bytes(87, Bytes(2, iota)), Bytes(92, iota), Bytes(93, Bytes(1, mesh) + outer_half),
        Bytes(93, Bytes(1, shuffled) + inner_half)}) {
    EXPECT_CONTAINS(RootOf(Module("collective-broadcast", kOnX + groups)),
                    "replica_groups={{0,2},{1,3}}");
  }
}

TEST(ModuleProtoTest, FollowsTheScheduleAndTakesIdsOfBothWidths) {
  constexpr int64_t kHigh = int64_t{7} << 32;
  const std::string body = Instruction("x", "parameter", kHigh) +
                           Instruction("a", "negate", kHigh + 1, Int(36, kHigh)) +
                           Instruction("b", "abs", kHigh + 2, Int(36, 0));
  const auto with_order = [&](const std::string& order) {
    return ReadModule(Bytes(3, Bytes(1, "e") + body + Int(5, 7) + Int(6, kHigh + 1)) + Int(6, 7) +
                      Bytes(7, Bytes(1, Int(1, 7) + Bytes(2, Bytes(1, order)))));
  };
  XL_ASSERT_OK_AND_ASSIGN(const auto module, with_order({0, 2, 1}));
  EXPECT_EQ(module->entry()->last()->name(), "a");
  EXPECT_TRUE(FailsWith(with_order({2, 0, 1}).status(), {"\"b\" once, after its inputs"}));
  EXPECT_TRUE(FailsWith(with_order({0, 1}).status(), {"a schedule of 3 instructions, found 2"}));
}

TEST(ModuleProtoTest, ReadsABackendConfigFromThePayloads) {
  const std::string call = Module("custom-call", Bytes(28, "f") + Bytes(99, Int(2, 1)));
  EXPECT_CONTAINS(RootOf(call + Bytes(22, "{a}") + Bytes(22, "b\n")), R"(config="b\n")");
  EXPECT_CONTAINS(RootOf(call), "one of the module's 0 payloads, found number 1");
}

TEST(ModuleProtoTest, GivesChannelZeroAnotherNumber) {
  EXPECT_CONTAINS(ThroughProto(R"(e {
    x = f32[2] parameter(0)
    a = collective-permute(x), channel_id=1, source_target_pairs={}
    b = collective-permute(a), channel_id=0, source_target_pairs={} })"),
                  "(%a), channel_id=2");
}

TEST(ModuleProtoTest, ASendOnChannelZeroStaysBetweenReplicas) {
  EXPECT_CONTAINS(
      ThroughProto("e { t = after-all() s = send(f32[] constant(1), t), channel_id=0 }"), "%t)\n");
}

TEST(ModuleProtoTest, ErrorsNameTheFileAndTheProgramsLine) {
  const std::string frames =
      Bytes(17, Bytes(1, "train.py") + Bytes(3, Int(1, 1) + Int(3, 12)) + Bytes(4, Int(1, 1)));
  const std::string from_frame = kOnX + Bytes(7, Int(15, 1));
  EXPECT_CONTAINS(RootOf(Module("outfeed", from_frame) + frames),
                  "m.pb: instruction \"y\": the opcode outfeed is not supported\n"
                  "  from train.py:12");
  XL_ASSERT_OK_AND_ASSIGN(const auto module,
                          ReadModule(Module("add", from_frame) + frames, "m.pb"));
  EXPECT_EQ(VerifyModule(*module, {}).message(),
            "m.pb: add \"y\": expected 2 operands, found 1\n  from train.py:12");
}

TEST(ModuleProtoTest, RefusesWhatItCannotHonourAndWhatIsMalformed) {
  std::string deep = kVector;
  for (int i = 0; i < 1000; ++i) deep = Int(2, 13) + Bytes(4, deep);
  const std::string huge = Array(11, {int64_t{1} << 40});
  const std::string vast_iota = Int(1, 1) + Int(2, 1 << 30) + Int(3, 1 << 30);
  const std::pair<std::string, std::string> cases[] = {
      {Module("dot", kOnX + kOnX + Bytes(98, Bytes(1, ""))), "field sparsity_config of"},
      {Module("collective-broadcast", kOnX + Int(100, 1)), "field has_dynamic_root of"},
      {Module("negate", kOnX + Int(14, 1)), "field dimensions of HloInstructionProto"},
      {Module("negate", kOnX + Int(120, 1)), "field number 120 of HloInstructionProto"},
      {Module("negate", kOnX + Int(999, 1)), "field number 999 of HloInstructionProto"},
      {Module("dot", kOnX + kOnX + Bytes(30, Int(5, 1))), "number 5 of DotDimensionNumbers"},
      {Module("recv", kOnX + Int(47, 1)), "is_host_transfer"},
      {Module("negate", kOnX, Array(30, {2})), "element type, found s1"},
      {Module("negate", kOnX, kVector + Int(6, 1)), "dynamic dimension"},
      {Module("negate", kOnX, Array(11, {-1})), "negative"},
      {Module("negate", kOnX, kVector + Bytes(5, Int(1, 1))), "expected a layout"},
      {Module("negate", kOnX, deep), "nested more than"},
      {Module("negate", Int(36, 2)), "operand_ids, found the undefined id 2"},
      {Module("negate", kOnX + Int(37, 9)), "control_predecessor_ids, found the undefined id 9"},
      {Module("call", Int(38, 7)), "an earlier computation for a callee"},
      {Module("while", kOnX), "expected 2 called computations, found 0"},
      {Module("negate", kOnX + Int(35, 1)), "expected a new id, found 1 again"},
      {Module("negate", kOnX) + Int(6, 8), "for the entry, found the undefined id 8"},
      {Module("parameter", Int(9, int64_t{1} << 40)), "parameters numbered from 0"},
      {Module("constant", ""), "its literal is elided"},
      {Module("constant", Bytes(8, Bytes(1, huge)), huge), "found a literal of"},
      {Module("constant", Bytes(8, Bytes(1, kVector) + Bytes(8, "1234"))), "2 elements"},
      {Module("all-to-all", kOnX + Bytes(92, vast_iota)), "devices"},
      {Module("compare", kOnX + kOnX + Bytes(63, "XY")), "one of EQ, NE"},
      {Module("get-tuple-element", kOnX + Bytes(13, "a")), "tuple_index"},
      {Module("negate", kOnX).substr(0, 30), "damaged or cut short"},
      {Bytes(1, Bytes(1, Module("negate", kOnX))), "found an HloSnapshot"},
      {Bytes(1, Module("negate", kOnX)) + Bytes(2, ""), "found an HloSnapshot"},
      {"# proto-file: hlo.proto\nhlo_module {\n  name: \"m\"", "a proto written as text"},
      {"name: \"m\"\nentry_computation_name: \"e\"", "a proto written as text"},
      {std::string("ML\xEFR\15StableHLO_v1\0\22\32", 20), "StableHLO"},
  };
  for (const auto& [content, reason] : cases) {
    EXPECT_TRUE(FailsWith(ReadModule(content, "m.pb").status(), {"m.pb", reason}));
  }
}

TEST(ModuleProtoTest, TextThatStartsLikeAProtoIsText) {
  EXPECT_EQ(RootOf("\n\nHloModule m // \x12\x1A\ne { x = f32[] parameter(0) }"),
            "%x = f32[] parameter(0)");
}

// What is read from damaged bytes must be a module that can be verified, printed and parsed.
TEST(ModuleProtoTest, SurvivesDamage) {
  XL_ASSERT_OK_AND_ASSIGN(const std::string good, SerializeModule(**ParseModule(EveryAttribute())));
  std::mt19937 random(1);
  int refused = 0;
  for (int i = 0; i < 1000; ++i) {
    std::string bytes = good;
    bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
    const auto module = ParseModuleProto(bytes);
    const bool is_valid = module.ok() && VerifyModule(**module, {2, 2}).ok();
    refused += !is_valid;
    if (!is_valid) continue;
    XL_EXPECT_OK(ParseModule(PrintModule(**module)).status());
  }
  EXPECT_GT(refused, 300);
  EXPECT_LT(refused, 1000);
}

TEST(ModuleProtoTest, AShardingThatWouldNotReadBackIsNotWritten) {
  XL_ASSERT_OK_AND_ASSIGN(
      const auto module,
      ParseModule("e { x = f32[2] parameter(0), sharding={devices=[2]<=[]T(0)} }"));
  EXPECT_TRUE(FailsWith(SerializeModule(*module).status(), {"sizes after '<='"}));
}

}  // namespace
}  // namespace xla_like
