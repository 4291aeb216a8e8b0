// Keeps links and the host program out of each other's signals, without changing any handler.

#ifndef XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNAL_GUARDS_H_
#define XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNAL_GUARDS_H_

#include <pthread.h>

#include <array>
#include <csignal>
#include <ctime>

namespace xla_like::network {

// Threads that start while this lives inherit its mask, and so take none of the process's signals.
// They also inherit a name, by which the watchdog tells them from the program's threads.
class ScopedSignalBlock {
 public:
  ScopedSignalBlock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous_);
    pthread_getname_np(pthread_self(), name_.data(), name_.size());
    pthread_setname_np(pthread_self(), "xla_like.link");
  }
  ~ScopedSignalBlock() {
    pthread_setname_np(pthread_self(), name_.data());
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

 private:
  sigset_t previous_;
  std::array<char, 16> name_ = {};
};

// Discards the SIGPIPE that Gloo raises on this thread by writing to a closed connection.
class ScopedSigpipeDiscard {
 public:
  ScopedSigpipeDiscard() {
    sigemptyset(&sigpipe_);
    sigaddset(&sigpipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe_, &previous_);
    sigset_t pending;
    was_pending_ = sigismember(&previous_, SIGPIPE) && sigpending(&pending) == 0 &&
                   sigismember(&pending, SIGPIPE);
  }
  ~ScopedSigpipeDiscard() {
    constexpr timespec kNow = {};
    if (!was_pending_) sigtimedwait(&sigpipe_, nullptr, &kNow);
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

 private:
  sigset_t sigpipe_;
  sigset_t previous_;
  bool was_pending_;
};

}  // namespace xla_like::network

#endif  // XLA_LIKE_BACKENDS_CPU_COLLECTIVES_NETWORK_SIGNAL_GUARDS_H_
