// What a subcommand implements, and how it declares its flags.

#ifndef XLA_LIKE_CLI_COMMAND_H_
#define XLA_LIKE_CLI_COMMAND_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_like/cli/launcher.h"
#include "xla_like/io/json.h"

namespace xla_like {

// Binds flags to variables, whose present values are the defaults. A name without dashes is a
// required positional argument. A value that does not fit is a usage error.
class Flags {
 public:
  virtual ~Flags() = default;

  // `placeholder` stands for the value in the help, as in "--inputs DIR".
  virtual void AddText(const std::string& name, const std::string& placeholder, std::string& value,
                       const std::string& help) = 0;
  virtual void AddChoice(const std::string& name, std::string& value,
                         const std::vector<std::string>& choices, const std::string& help) = 0;
  // A default below `minimum` means "not given", and the help leaves it out.
  virtual void AddInteger(const std::string& name, int& value, int minimum,
                          const std::string& help) = 0;
  virtual void AddSwitch(const std::string& name, bool& value, const std::string& help) = 0;

  // A positional argument that may be left out.
  virtual void AddOptionalText(const std::string& name, std::string& value,
                               const std::string& help) = 0;
  // One or more positional arguments.
  virtual void AddTexts(const std::string& name, std::vector<std::string>& values,
                        const std::string& help) = 0;
  // These take lists with commas. A size may end in K, M or G, with or without "iB".
  virtual void AddChoices(const std::string& name, std::vector<std::string>& values,
                          const std::vector<std::string>& choices, const std::string& help) = 0;
  virtual void AddSizes(const std::string& name, std::vector<int64_t>& values,
                        const std::string& help) = 0;

  // --backend, --algorithm, --timeout and so on, and those for joining a job.
  virtual void AddLaunchOptions(LaunchOptions& options) = 0;
};

// What a command that ran to its end has to say.
struct CommandResult {
  std::string text;  // Printed without --json.
  Json json;         // Printed with it.
  bool success = true;
};

// Where a long command prints as it goes. With --json, nothing comes out.
class ProgressPrinter {
 public:
  explicit ProgressPrinter(bool silent) : silent_(silent) {}
  void Print(absl::string_view text) const;
  bool silent() const { return silent_; }

 private:
  bool silent_;
};

class Command {
 public:
  struct Help {
    std::string name;
    std::string summary;
    std::string details;  // Follows the flags, and ends with examples.
  };

  virtual ~Command() = default;

  virtual Help help() const = 0;
  virtual void DeclareFlags(Flags& flags) = 0;
  // Comes between parsing and Run. An error is wrong usage.
  virtual absl::Status CheckUsage() { return absl::OkStatus(); }
  virtual absl::StatusOr<CommandResult> Run(const ProgressPrinter& progress) = 0;
};

// Parses the arguments, runs the command that they name, and returns the exit status: 0 for
// success, 1 for failure, 2 for wrong usage.
int RunCommandLine(const std::vector<std::unique_ptr<Command>>& commands, int argc, char** argv);

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_COMMAND_H_
