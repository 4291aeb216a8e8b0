#include "xla_like/io/pending_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <functional>

#include "absl/cleanup/cleanup.h"
#include "xla_like/core/status.h"
#include "xla_like/io/held_signals.h"

namespace xla_like {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;

bool IsLinkOrDevice(const std::string& path) {
  struct stat info = {};
  return lstat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode);
}

fs::path NearestExistingFolder(const std::string& path) {
  fs::path folder = fs::path(path).parent_path();
  while (!folder.empty() && access(folder.c_str(), F_OK) != 0) folder = folder.parent_path();
  return folder.empty() ? "." : folder;
}

absl::Status CopyTo(const File& from, const std::string& path) {
  const File to(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode),
                from.name());
  if (to.descriptor() < 0 || lseek(from.descriptor(), 0, SEEK_SET) != 0) {
    return ErrnoError("cannot write " + from.name());
  }
  for (std::string chunk;; chunk.clear()) {
    XL_ASSIGN_OR_RETURN(const bool more, from.ReadSome(chunk));
    if (!more) return absl::OkStatus();
    XL_RETURN_IF_ERROR(to.Write(chunk));
  }
}

std::string HiddenName(const File& file) {
  const fs::path path = file.name();
  return path.parent_path() / absl::StrCat(".", path.filename().string(), ".", getpid());
}

// Does all that can fail for lack of space.
absl::Status GiveHiddenName(const File& file) {
  const fs::path folder = fs::path(file.name()).parent_path();
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + folder.string());
  const std::string hidden = HiddenName(file);
  const std::string link = absl::StrCat("/proc/self/fd/", file.descriptor());
  if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, hidden.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    return absl::OkStatus();
  }
  return CopyTo(file, hidden);
}

absl::Status Rename(const std::vector<const File*>& renamed,
                    const std::vector<std::string>& stale) {
  const absl::Cleanup remove_hidden = [&] {
    for (const File* file : renamed) unlink(HiddenName(*file).c_str());
  };
  for (const File* file : renamed) XL_RETURN_IF_ERROR(GiveHiddenName(*file));
  for (const std::string& path : stale) {
    if (unlink(path.c_str()) != 0) return ErrnoError("cannot remove " + path);
  }
  // Old and new files never mix. A single one is replaced in one step.
  if (renamed.size() > 1) {
    for (const File* file : renamed) unlink(file->name().c_str());
  }
  for (const File* file : renamed) {
    if (rename(HiddenName(*file).c_str(), file->name().c_str()) != 0) {
      return ErrnoError("cannot write " + file->name());
    }
  }
  return absl::OkStatus();
}

// No process can hold off SIGKILL, but a child in a group of its own survives the one meant for its
// parent. It answers with a status code and a message.
absl::Status RunToTheEnd(const std::function<absl::Status()>& work) {
  XL_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Create());
  const pid_t child = fork();
  // Being out of processes is no reason to lose the results.
  if (child < 0) return work();
  if (child == 0) {
    setpgid(0, 0);
    const absl::Status status = work();
    pipe.writer.Write(absl::StrCat(std::string(1, status.raw_code()), status.message()))
        .IgnoreError();
    _exit(0);
  }
  pipe.writer = File();
  const absl::StatusOr<std::string> answer = pipe.reader.ReadToEnd(/*max_bytes=*/1 << 20);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  XL_RETURN_IF_ERROR(answer.status());
  if (answer->empty()) return absl::InternalError("the process that names the outputs was killed");
  return {static_cast<absl::StatusCode>(answer->front()), answer->substr(1)};
}

}  // namespace

absl::StatusOr<const File*> PendingFiles::Add(const std::string& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    return absl::ErrnoToStatus(EISDIR, "cannot write " + path);
  }
  if (!paths_.insert(fs::path(path).lexically_normal()).second) {
    return InvalidArgument("two outputs would be written to ", path);
  }
  const bool in_place = IsLinkOrDevice(path);
  int descriptor = in_place ? -1
                            : open(NearestExistingFolder(path).c_str(),
                                   O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
  // Network file systems cannot create nameless files.
  if (descriptor < 0 && !in_place && errno == EOPNOTSUPP) {
    std::string name = NearestExistingFolder(path) / ".xla_like.XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
  }
  if (in_place) descriptor = memfd_create("xla_like output", MFD_CLOEXEC);
  if (descriptor < 0) return ErrnoError("cannot write " + path);
  return &files_.emplace_back(descriptor, path);
}

absl::Status PendingFiles::Publish(const std::vector<std::string>& stale) {
  std::vector<const File*> renamed;
  for (const File& file : files_) {
    if (IsLinkOrDevice(file.name())) {
      XL_RETURN_IF_ERROR(CopyTo(file, file.name()));
    } else {
      renamed.push_back(&file);
    }
  }
  for (const std::string& path : stale) {
    if (std::error_code ignored; fs::is_directory(fs::symlink_status(path, ignored))) {
      return absl::ErrnoToStatus(EISDIR, "cannot remove " + path);
    }
  }
  if (renamed.empty() && stale.empty()) return absl::OkStatus();
  const HeldSignals signals;
  return RunToTheEnd([&] { return Rename(renamed, stale); });
}

}  // namespace xla_like
