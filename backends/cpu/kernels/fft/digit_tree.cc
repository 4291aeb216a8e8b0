#include "xla_like/backends/cpu/kernels/fft/digit_tree.h"

#include <algorithm>

namespace xla_like::kernels::fft {
namespace {

// Whether `high` is followed by `low` wherever either is used.
bool AlwaysAdjoin(std::span<Digits* const> lists, Digit high, Digit low) {
  return std::ranges::all_of(lists, [&](const Digits* list) {
    const auto found = std::ranges::find(*list, high);
    return found == list->end() ? !Contains(*list, low)
                                : found + 1 != list->end() && found[1] == low;
  });
}

}  // namespace

bool Contains(const Digits& digits, Digit digit) {
  return std::ranges::find(digits, digit) != digits.end();
}

Digits Without(Digits digits, const Digits& others) {
  std::erase_if(digits, [&](Digit digit) { return Contains(others, digit); });
  return digits;
}

Digits Common(Digits digits, const Digits& others) {
  std::erase_if(digits, [&](Digit digit) { return !Contains(others, digit); });
  return digits;
}

Digits Join(Digits digits, const Digits& others) {
  digits.insert(digits.end(), others.begin(), others.end());
  return digits;
}

Digits DigitTree::New(int64_t size) {
  if (size == 1) return {};
  nodes_.push_back({size});
  return {count() - 1};
}

int64_t DigitTree::SizeOf(const Digits& digits) const {
  int64_t size = 1;
  for (const Digit digit : digits) size *= SizeOf(digit);
  return size;
}

Digits DigitTree::Leaves(const Digits& digits) const {
  Digits leaves;
  for (const Digit digit : digits) {
    const Digits& parts = nodes_[digit].parts;
    leaves = Join(std::move(leaves), parts.empty() ? Digits{digit} : Leaves(parts));
  }
  return leaves;
}

std::optional<Digits> DigitTree::TakeLeading(Digits& digits, int64_t size) {
  Digits taken;
  while (size > 1) {
    digits = Leaves(digits);
    const Digit first = digits.front();
    if (size % SizeOf(first) == 0) {
      size /= SizeOf(first);
      taken.push_back(first);
      digits.erase(digits.begin());
    } else if (SizeOf(first) % size == 0) {
      const Digits high = New(size), low = New(SizeOf(first) / size);
      nodes_[first].parts = Join(high, low);
    } else {
      return std::nullopt;
    }
  }
  return taken;
}

void DigitTree::Simplify(std::span<Digits* const> lists) {
  for (Digits* list : lists) *list = Leaves(*list);
  for (Digits* list : lists) {
    for (size_t i = list->size(); i-- > 1;) {
      const Digit high = (*list)[i - 1], low = (*list)[i];
      if (!AlwaysAdjoin(lists, high, low)) continue;
      nodes_[high].size *= nodes_[low].size;
      for (Digits* other : lists) std::erase(*other, low);
    }
  }
}

}  // namespace xla_like::kernels::fft
