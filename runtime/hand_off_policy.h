// Decides whether issuing an execution wakes the background thread.

#ifndef XLA_LIKE_RUNTIME_HAND_OFF_POLICY_H_
#define XLA_LIKE_RUNTIME_HAND_OFF_POLICY_H_

#include <algorithm>

namespace xla_like::runtime {

// Waking costs more than a small execution, and is wasted on a caller who awaits at once and can
// run it there. Not waking delays any other caller by a tick. So waking stops after a streak of
// prompt waits, and each time that this soon proves wrong, the streak must be longer.
class HandOffPolicy {
 public:
  bool wakes() const { return streak_ < needed_; }

  void NotePromptWait() { streak_ = std::min(streak_ + 1, needed_ + kProvenSpell); }

  // The caller did something else first, or left the execution to the background.
  void NoteOtherUse() {
    if (!wakes()) {
      needed_ = streak_ == needed_ + kProvenSpell ? kShortestStreak
                                                  : std::min(8 * needed_, kLongestStreak);
    }
    streak_ = 0;
  }

 private:
  static constexpr int kShortestStreak = 2;
  static constexpr int kLongestStreak = 1024;
  static constexpr int kProvenSpell = 256;

  int needed_ = kShortestStreak;
  int streak_ = 0;
};

}  // namespace xla_like::runtime

#endif  // XLA_LIKE_RUNTIME_HAND_OFF_POLICY_H_
