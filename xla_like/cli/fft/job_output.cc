#include "xla_like/cli/fft/job_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "absl/strings/escaping.h"
#include "xla_like/core/os/random_bytes.h"
#include "xla_like/core/status.h"
#include "xla_like/io/sharded_array.h"

namespace xla_like::fft_command {

JobOutput::~JobOutput() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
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
