// What is known of a value on all devices at once, before the program runs.

#ifndef XLA_LIKE_HLO_ANALYSIS_FACTS_H_
#define XLA_LIKE_HLO_ANALYSIS_FACTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "xla_like/hlo/analysis/lanes.h"
#include "xla_like/hlo/module.h"

namespace xla_like::analysis {

// A number for each device. Facts keeps one copy of each, so equal ones are equal pointers.
using ByDevice = const std::vector<int>*;
// Devices with the same number are sure to hold the same value.
using Agreement = ByDevice;
// 1 for the devices that are in it, and 0 for the others.
using DeviceSet = ByDevice;

// The value of one integer.
struct Numbers {
  int64_t On(int device) const { return values[values.size() == 1 ? 0 : device]; }

  std::vector<int64_t> values;  // One for all the devices, or one for each.
  mutable Agreement agreement = nullptr;
};

// Of one array.
struct Fact {
  std::shared_ptr<const Numbers> numbers;
  Agreement agreement = nullptr;  // Where there are no `numbers`.
  // A constant or an iota, which a device may look itself up in.
  const HloInstruction* table = nullptr;
};

class Facts {
 public:
  explicit Facts(Lanes& lanes);

  DeviceSet everyone() const { return everyone_; }
  // Null if it would be empty.
  DeviceSet Subset(DeviceSet devices, const std::function<bool(int)>& include);

  Fact Same() const { return {.agreement = same_}; }
  Fact Different() const { return {.agreement = different_}; }
  static Fact Known(std::vector<int64_t> values);
  Agreement AgreementOf(const Fact& fact);

  // For an instruction without operands, or one that computes locally. `operands` are their leaves.
  Fact Evaluate(const HloInstruction& instruction, std::span<const Fact* const> operands);
  Fact AfterCollective(const HloInstruction& collective, const Fact& operand);
  // `inside` on `devices`, and `outside` on the others.
  Fact Blend(DeviceSet devices, const Fact& inside, const Fact& outside);
  // One or the other, as a value that is not known decides.
  Fact Either(Agreement choice, const Fact& a, const Fact& b);
  static bool Equal(const Fact& a, const Fact& b);

  // Two devices of one lane that may disagree. The first is in `devices`.
  std::optional<std::pair<int, int>> FindDisagreement(Agreement agreement, const Seating& seating,
                                                      DeviceSet devices);

  // Whether there is time left for work on each device. After that, numbers stay known only while
  // they are the same on all.
  bool can_afford_devices() const { return device_work_left_ > 0; }

 private:
  ByDevice Intern(std::vector<int> numbers);
  template <typename KeyOf>
  Agreement Classify(const KeyOf& key_of);
  Agreement Both(Agreement a, Agreement b);
  std::optional<Fact> Calculate(const HloInstruction& instruction,
                                std::span<const Fact* const> operands);
  Fact EvaluateSource(const HloInstruction& instruction);

  Lanes& lanes_;
  const int num_devices_;
  int64_t device_work_left_ = 4'000'000;
  std::set<std::vector<int>> interned_;
  DeviceSet everyone_;
  Agreement same_;
  Agreement different_;
  std::map<HloOpcode, Fact> ids_;
  std::map<std::pair<Agreement, Agreement>, Agreement> both_;
  std::map<std::pair<Agreement, const Seating*>, Agreement> after_collective_;
  std::map<std::tuple<Agreement, const Seating*, DeviceSet>, std::optional<std::pair<int, int>>>
      disagreements_;
};

}  // namespace xla_like::analysis

#endif  // XLA_LIKE_HLO_ANALYSIS_FACTS_H_
