#include "xla_like/backends/cpu/kernels/fft/chain_completion.h"

#include <algorithm>
#include <vector>

#include "xla_like/hlo/collective_groups.h"

namespace xla_like::kernels::fft {
namespace {

bool HaveSameGroups(const HloInstruction& a, const HloInstruction& b) {
  Collective groups = a.collective();
  groups.channel_id = b.collective().channel_id;
  return GroupModeOf(a) == GroupModeOf(b) && groups == b.collective();
}

// A first pass that only exchanges is saved if the second can fetch its own input.
void GatherInsteadOfCopying(Chain& chain) {
  if (chain.passes.size() < 2) return;
  const Pass& first = chain.passes[0];
  Pass& second = chain.passes[1];
  const Exchange& exchange = first.scatter;
  const auto later = std::find_if(chain.passes.begin() + 1, chain.passes.end(),
                                  [](const Pass& pass) { return pass.scatter.all_to_all; });
  if (first.type.has_value() || !first.after.empty() || first.loaded != first.stored ||
      exchange.sender.empty() || !Without(exchange.sender, second.loaded).empty() ||
      Contains(exchange.receiver, chain.input.back()) || first.scale != 1 ||
      (later != chain.passes.end() &&
       !HaveSameGroups(*exchange.all_to_all, *later->scatter.all_to_all))) {
    return;
  }
  second.gather = exchange;
  chain.passes.erase(chain.passes.begin());
}

}  // namespace

void CompleteChain(Chain& chain) {
  std::vector<Digits*> lists = {&chain.input, &chain.output};
  for (Pass& pass : chain.passes) {
    lists.insert(lists.end(),
                 {&pass.loaded, &pass.stored, &pass.scatter.receiver, &pass.scatter.sender});
    for (std::vector<Table>* tables : {&pass.before, &pass.after}) {
      for (Table& table : *tables) lists.insert(lists.end(), {&table.digits, &table.axis});
    }
  }
  chain.digits.Simplify(lists);
  Digits live = chain.input;
  for (Pass& pass : chain.passes) {
    if (!pass.type.has_value()) pass.length = pass.loaded_count = pass.stored_count;
    pass.batch = Without(live, pass.loaded);
    live = Join(pass.scatter.sender, Without(Join(pass.batch, pass.stored), pass.scatter.receiver));
  }
  GatherInsteadOfCopying(chain);
}

}  // namespace xla_like::kernels::fft
