#include "xla_like/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <limits>
#include <new>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/collectives_registry.h"
#include "xla_like/core/status.h"
#include "xla_like/io/file.h"

namespace xla_like {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kWrongUsage = 2 };

CLI::Validator OneOf(const std::vector<std::string>& choices) {
  return CLI::IsMember(choices).description("");
}

std::string Listed(const std::vector<std::string>& choices) {
  return " (" + absl::StrJoin(choices, ", ") + ")";
}

class Cli11Flags : public Flags {
 public:
  explicit Cli11Flags(CLI::App& app) : app_(app) {}

  void AddText(const std::string& name, const std::string& placeholder, std::string& value,
               const std::string& help) override {
    Add(name, value, help)->type_name(placeholder)->default_str(value);
  }

  void AddChoice(const std::string& name, std::string& value,
                 const std::vector<std::string>& choices, const std::string& help) override {
    Add(name, value, help + Listed(choices))
        ->type_name("NAME")
        ->check(OneOf(choices))
        ->default_str(value);
  }

  void AddInteger(const std::string& name, int& value, int minimum,
                  const std::string& help) override {
    const auto parse = [&value, minimum, name](const std::string& text) {
      if (absl::SimpleAtoi(text, &value) && value >= minimum) return;
      throw CLI::ValidationError(
          name, absl::StrCat("expected a whole number from ", minimum, " to ",
                             std::numeric_limits<int>::max(), ", found '", text, "'"));
    };
    app_.add_option_function<std::string>(name, parse, help)
        ->type_name("N")
        ->default_str(value < minimum ? "" : std::to_string(value));
  }

  void AddSwitch(const std::string& name, bool& value, const std::string& help) override {
    app_.add_flag(name, value, help);
  }

  void AddTexts(const std::string& name, std::vector<std::string>& values,
                const std::string& help) override {
    Add(name, values, help)->type_name("");
  }

  void AddChoices(const std::string& name, std::vector<std::string>& values,
                  const std::vector<std::string>& choices, const std::string& help) override {
    AddList(name, values, help + Listed(choices))->type_name("NAME,")->check(OneOf(choices));
  }

  void AddSizes(const std::string& name, std::vector<int64_t>& values,
                const std::string& help) override {
    AddList(name, values, help)
        ->type_name("N,")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
  }

  void AddLaunchOptions(LaunchOptions& options) override {
    app_.option_defaults()->group("Ranks");
    std::vector<std::string> backends = RegisteredCollectives();
    backends.insert(backends.begin(), "auto");
    AddChoice("--backend", options.backend, backends, "How ranks exchange data; auto means shm");
    AddText("--algorithm", "NAME", options.algorithm,
            "Force one of the backend's algorithms instead of choosing by size");
    AddDuration("--timeout", options.timeout, "The longest wait for another rank, such as 30s");
    AddSwitch("--reproducible", options.reproducible,
              "Reduce in rank order, for the same bits on every backend");
    app_.option_defaults()->group("Joining a job");
    AddInteger("--task_id", options.task_id, 0, "This task's number; task 0 is the coordinator");
    AddInteger("--num_nodes", options.num_nodes, 1, "How many tasks share the ranks");
    AddText("--address", "HOST:PORT", options.address,
            "Where task 0 listens; beyond loopback, set XLA_LIKE_TOKEN too");
    AddList("--location", options.location, "The groups that hold this host, as in cluster1,rack3")
        ->type_name("NAME,");
    app_.option_defaults()->group("Options");
    app_.final_callback([&options] { CheckJobFlags(options); });
  }

 private:
  template <typename Value>
  CLI::Option* Add(const std::string& name, Value& value, const std::string& help) {
    return app_.add_option(name, value, help)->required(!name.starts_with('-'));
  }

  template <typename Value>
  CLI::Option* AddList(const std::string& name, std::vector<Value>& values,
                       const std::string& help) {
    return Add(name, values, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->default_str(absl::StrJoin(values, ","));
  }

  void AddDuration(const std::string& name, absl::Duration& value, const std::string& help) {
    const auto parse = [&value, name](const std::string& text) {
      if (absl::ParseDuration(text, &value) && value > absl::ZeroDuration()) return;
      throw CLI::ValidationError(name,
                                 "expected a time such as 500ms, 30s or 5m, found '" + text + "'");
    };
    app_.add_option_function<std::string>(name, parse, help)
        ->type_name("TIME")
        ->default_str(absl::FormatDuration(value));
  }

  static void CheckJobFlags(const LaunchOptions& options) {
    if (options.task_id >= options.num_nodes) {
      throw CLI::ValidationError(absl::StrCat("--task_id ", options.task_id,
                                              " must be below --num_nodes ", options.num_nodes));
    }
    if (options.num_nodes > 1 && !options.joins_job()) {
      throw CLI::ValidationError("--num_nodes needs --address HOST:PORT, where task 0 listens");
    }
    if (options.num_nodes > 1 && options.backend == "threads") {
      throw CLI::ValidationError("--backend threads cannot span tasks; use shm or gloo");
    }
  }

  CLI::App& app_;
};

void Print(std::FILE* stream, absl::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

ExitStatus ReportError(absl::string_view message, bool json, ExitStatus status) {
  Print(stderr, absl::StrCat("xla_like: ", message, "\n"));
  if (json) Print(stdout, Json::Object({{"error", message}}).text() + "\n");
  return status;
}

ExitStatus ReportWrongUsage(const CLI::App& app, const CLI::ParseError& error, bool json) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::vector<std::string> unknown = app.remaining();
  const std::string message = chosen.empty() && !unknown.empty()
                                  ? "'" + unknown[0] + "' is not a command"
                                  : std::string(error.what());
  ReportError(message, json, kWrongUsage);
  Print(stderr, absl::StrCat("See 'xla_like ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
                             "--help'.\n"));
  return kWrongUsage;
}

ExitStatus Run(Command& command, bool json) {
  absl::StatusOr<CommandResult> result;
  try {
    result = command.Run(ProgressPrinter(json));
  } catch (const std::bad_alloc&) {
    result = absl::ResourceExhaustedError("out of memory");
  }
  if (!result.ok()) return ReportError(result.status().message(), json, kFailure);
  Print(stdout, json ? result->json.text() + "\n" : result->text);
  if (std::ferror(stdout)) {
    return ReportError(ErrnoError("cannot write to standard output").message(), false, kFailure);
  }
  return result->success ? kSuccess : kFailure;
}

}  // namespace

void ProgressPrinter::Print(absl::string_view text) const {
  if (!silent_) xla_like::Print(stdout, text);
}

int RunCommandLine(const std::vector<std::unique_ptr<Command>>& commands, int argc, char** argv) {
  CLI::App app("Runs XLA's HLO programs across ranks.", "xla_like");
  app.require_subcommand(1);
  app.get_formatter()->column_width(30);
  bool json = false;
  for (const std::unique_ptr<Command>& command : commands) {
    const Command::Help help = command->help();
    CLI::App& subcommand = *app.add_subcommand(help.name, help.summary)->footer(help.details);
    subcommand.add_flag("--json", json, "Print one JSON value and nothing else");
    Cli11Flags flags(subcommand);
    command->DeclareFlags(flags);
  }
  app.footer("'xla_like COMMAND --help' has a command's flags, with examples.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) Print(stderr, app.help());
    return ReportWrongUsage(app, error, std::count(argv, argv + argc, std::string("--json")) > 0);
  }
  const auto chosen = std::ranges::find_if(
      commands, [&](const auto& command) { return app.got_subcommand(command->help().name); });
  return Run(**chosen, json);
}

}  // namespace xla_like
