#include "xla_like/cli/fft/job_output.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "absl/strings/escaping.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"
#include "xla_like/io/sharded_array.h"

namespace xla_like::fft_command {

JobOutput::~JobOutput() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
  lifeline_ = File();
  if (sweeper_ != 0) TEMP_FAILURE_RETRY(waitpid(sweeper_, nullptr, 0));
}

// A process in a session of its own survives the SIGKILL that is meant for the job. It is no fork,
// which would make this process copy every page that it writes.
absl::Status JobOutput::StartSweeper() {
  XL_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Create());
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, pipe.reader.descriptor(), STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string shell = "/bin/sh", flag = "-c", script = R"(read -r _; command -p rm -f -- "$FILE")";
  std::string variable = "FILE=" + hidden_;
  char* const arguments[] = {shell.data(), flag.data(), script.data(), nullptr};
  char* const environment[] = {variable.data(), nullptr};
  // Having no shell, or no process to spare, is no reason to give up the job.
  if (posix_spawn(&sweeper_, arguments[0], &files, &attributes, arguments, environment) != 0) {
    sweeper_ = 0;
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  lifeline_ = std::move(pipe.writer);
  return absl::OkStatus();
}

absl::Status JobOutput::Create(const Shape& whole) {
  XL_ASSIGN_OR_RETURN(std::string tag, RandomBytes());
  const BufferView view = BufferView::Of(tag);
  XL_RETURN_IF_ERROR(all_.Broadcast(view, view, ElementType::kU8, RankId(0)).Await());
  const std::string folder = path_.substr(0, path_.rfind('/') + 1);
  hidden_ = absl::StrCat(folder, ".xla_like.", absl::BytesToHexString(tag));
  if (leads()) {
    if (struct stat info = {}; stat(path_.c_str(), &info) == 0 && !S_ISREG(info.st_mode)) {
      return InvalidArgument("cannot write ", path_, ": several tasks need a regular file");
    }
    XL_RETURN_IF_ERROR(StartSweeper());
    file_ = File(open(hidden_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path_);
    if (file_.descriptor() < 0) return ErrnoError("cannot write " + path_);
    XL_RETURN_IF_ERROR(BeginShardedArray(file_, whole));
    if (fdatasync(file_.descriptor()) != 0) return ErrnoError("cannot write " + path_);
  }
  XL_RETURN_IF_ERROR(all_.Barrier().Await());
  if (!leads()) file_ = File(open(hidden_.c_str(), O_RDWR | O_CLOEXEC), path_);
  if (file_.descriptor() >= 0) return absl::OkStatus();
  return ErrnoError("the folder of " + path_ + " must be one that all tasks share");
}

absl::Status JobOutput::Publish() {
  // A network file system may hold writes back, and their errors with them.
  if (fdatasync(file_.descriptor()) != 0) return ErrnoError("cannot write " + path_);
  XL_RETURN_IF_ERROR(all_.Barrier().Await());
  if (leads() && std::rename(hidden_.c_str(), path_.c_str()) != 0) {
    return ErrnoError("cannot write " + path_);
  }
  return all_.Barrier().Await();
}

}  // namespace xla_like::fft_command
