// Puts off Ctrl-C and its like while the process has something to tidy.

#ifndef XLA_LIKE_IO_HELD_SIGNALS_H_
#define XLA_LIKE_IO_HELD_SIGNALS_H_

#include <csignal>

namespace xla_like {

// Blocks the signals that ask a process to stop, on this thread. One that arrives meanwhile takes
// effect on destruction.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
      // An ignored signal, as under nohup, would become pending if it were blocked.
      struct sigaction action = {};
      sigaction(number, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, &previous_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { Release(); }

  const sigset_t& held() const { return held_; }
  void Release() const { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t held_;
  sigset_t previous_;
};

}  // namespace xla_like

#endif  // XLA_LIKE_IO_HELD_SIGNALS_H_
