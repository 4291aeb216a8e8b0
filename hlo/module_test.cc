#include "xla_like/hlo/module.h"

#include <algorithm>
#include <random>

#include "xla_like/hlo/builder.h"
#include "xla_like/hlo/test_support.h"

namespace xla_like {
namespace {

const Shape kScalar = Shape::Scalar(ElementType::kF32);

void ExpectEdgesAgree(const HloComputation& computation) {
  int64_t balance = 0;
  for (HloInstruction* x : computation.instructions()) {
    for (const HloUse& use : x->uses()) EXPECT_EQ(use.user->operand(use.operand_index), x);
    for (const HloInstruction* later : x->control_successors()) {
      EXPECT_EQ(std::ranges::count(later->control_predecessors(), x), 1);
    }
    balance += std::ssize(x->uses()) - x->operand_count();
    balance += std::ssize(x->control_successors()) - std::ssize(x->control_predecessors());
  }
  EXPECT_EQ(balance, 0);
}

TEST(ModuleTest, RandomEditsKeepBothEndsOfEveryEdge) {
  std::mt19937 random(1);
  HloModule module("m");
  HloComputation& computation = *module.AddComputation("main");
  module.set_entry(&computation);
  computation.set_root(computation.AddParameter(kScalar));
  for (int step = 0; step < 2000; ++step) {
    const std::vector<HloInstruction*> all = computation.InstructionList();
    const size_t place = random() % all.size();
    HloInstruction* x = all[place];
    HloInstruction* earlier = all[random() % std::max<size_t>(place, 1)];
    const unsigned kind = place == 0 ? 0 : random() % 6;
    if (kind <= 1) computation.Add({HloOpcode::kAdd, kScalar, {x, earlier}});
    if (kind == 2) x->SetOperand(random() % 2, earlier);
    if (kind == 3) x->AddControlPredecessor(earlier);
    if (kind == 4) x->DropControlEdges();
    if (kind == 5) {
      x->ReplaceAllUsesWith(earlier);
      computation.Remove(x);
    }
  }
  ExpectEdgesAgree(computation);
  std::vector<HloInstruction*> order = computation.InstructionList();
  std::ranges::shuffle(order, random);
  computation.SetOrder(order);
  EXPECT_TRUE(FailsWith(VerifyModule(module, {}), {"earlier instructions"}));
  ASSERT_TRUE(computation.RestoreOrder());
  module.Compact();
  XL_EXPECT_OK(VerifyModule(module, {}));
  EXPECT_EQ(computation.id_limit(), computation.instruction_count());
}

TEST(ModuleTest, RestoreOrderFindsACycle) {
  const auto module = *ParseModule("main { x = f32[] parameter(0) y = abs(x) z = abs(y) }");
  HloInstruction* z = module->entry()->root();
  z->operand(0)->SetOperand(0, z);
  EXPECT_FALSE(module->entry()->RestoreOrder());
}

TEST(BuilderTest, InfersShapesAndMakesNamesUniqueInPrint) {
  HloModule module("a b");
  HloBuilder builder(module, "main", {4, 1});
  HloInstruction* x = builder.Parameter(Shape(ElementType::kF32, {2, 3}));
  HloInstruction* gathered = builder.AllGather(builder.AllGather(x, 1), 0);
  XL_ASSERT_OK_AND_ASSIGN(HloComputation * entry,
                          builder.Build(builder.Transpose(gathered, {1, 0})));
  module.set_entry(entry);
  EXPECT_EQ(entry->root()->shape().ToString(), "f32[12,8]");
  XL_EXPECT_OK(ParseAndVerify(PrintModule(module)).status());
}

TEST(BuilderTest, KeepsTheFirstError) {
  HloModule module("m");
  HloBuilder builder(module, "main");
  HloInstruction* x = builder.Parameter(Shape(ElementType::kF32, {2}));
  HloInstruction* bad = builder.Reshape(x, {3});
  EXPECT_TRUE(FailsWith(builder.Build(builder.Op(HloOpcode::kAbs, {bad})).status(),
                        {"reshape", "as many elements as f32[2]"}));
}

}  // namespace
}  // namespace xla_like
