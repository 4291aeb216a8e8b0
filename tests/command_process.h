// Runs the real command, as a user would.

#ifndef XLA_LIKE_TESTS_COMMAND_PROCESS_H_
#define XLA_LIKE_TESTS_COMMAND_PROCESS_H_

#include <sys/types.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "xla_like/core/os/net/test_support.h"
#include "xla_like/io/test_support.h"

namespace xla_like {

using Arguments = std::vector<std::string>;

inline constexpr const char* kBackends[] = {"threads", "shm", "gloo", "tcp"};

struct Ending {
  int status;  // The exit status, or minus the signal.
  std::string out;
  std::string err;

  // Checks the status, and that standard output has each of `parts`.
  testing::AssertionResult Printed(std::initializer_list<absl::string_view> parts,
                                   int expected_status = 0) const;
  // Checks the status, and that there is one message, with each of `parts`.
  testing::AssertionResult Complained(std::initializer_list<absl::string_view> parts,
                                      int expected_status = 1) const;
};

// The command leads a process group, as under a shell. Destruction kills the group.
class CommandProcess {
 public:
  explicit CommandProcess(const Arguments& arguments, const std::string& input = "");
  CommandProcess(const CommandProcess&) = delete;
  CommandProcess& operator=(const CommandProcess&) = delete;
  ~CommandProcess();

  pid_t pid() const { return pid_; }
  // Waits until the command has `count` children, and returns them in the order of their ranks.
  std::vector<pid_t> AwaitRanks(int count) const;
  // Waits until standard error has `part`.
  void AwaitMessage(absl::string_view part) const;
  // Fails the test if the command leaves any process behind. If it was killed outright, they need
  // only end by themselves.
  Ending Wait();

 private:
  ScratchFolder streams_;
  pid_t pid_ = 0;
};

Ending RunCommand(const Arguments& arguments, const std::string& input = "");

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_COMMAND_PROCESS_H_
