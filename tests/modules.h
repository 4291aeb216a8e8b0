// Modules that several of the command's tests run.

#ifndef XLA_LIKE_TESTS_MODULES_H_
#define XLA_LIKE_TESTS_MODULES_H_

namespace xla_like {

// Gives the sum of the ranks' s32[2], and the rank's own negated.
inline constexpr char kSumModule[] = R"(HloModule sum, replica_count=3
add {
  a = s32[] parameter(0)
  b = s32[] parameter(1)
  ROOT c = s32[] add(a, b)
}
ENTRY main {
  x = s32[2] parameter(0)
  total = s32[2] all-reduce(x), replica_groups={}, to_apply=add
  minus = s32[2] negate(x)
  ROOT both = (s32[2], s32[2]) tuple(total, minus)
})";

// Three ranks pass a number round for ever.
inline constexpr char kEndlessModule[] = R"(HloModule endless, replica_count=3
more {
  x = u32[] parameter(0)
  ranks = u32[] constant(3)
  ROOT always = pred[] compare(x, ranks), direction=LT
}
step {
  x = u32[] parameter(0)
  ROOT y = u32[] collective-permute(x), source_target_pairs={{0,1},{1,2},{2,0}}
}
ENTRY main {
  id = u32[] replica-id()
  ROOT never = u32[] while(id), condition=more, body=step
})";

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_MODULES_H_
