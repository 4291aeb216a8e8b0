#include "xla_like/io/pending_files.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "xla_like/io/test_support.h"

namespace xla_like {
namespace {

using Names = std::vector<std::string>;

TEST(PendingFilesTest, NothingShowsBeforePublish) {
  const ScratchFolder folder;
  PendingFiles files;
  XL_ASSERT_OK_AND_ASSIGN(const File* file, files.Add(folder.Path("a/b/new")));
  XL_ASSERT_OK(file->Write("text"));
  EXPECT_EQ(folder.List(), Names{});
  XL_ASSERT_OK(files.Publish());
  EXPECT_EQ(folder.List(), (Names{"a", "a/b", "a/b/new"}));
  EXPECT_EQ(folder.Read("a/b/new"), "text");
}

TEST(PendingFilesTest, AKillWhilePublishingLeavesAllTheNewFiles) {
  constexpr int kFiles = 300;
  const ScratchFolder folder;
  // Whoever finishes the work keeps this open until then.
  XL_ASSERT_OK_AND_ASSIGN(Pipe pipe, Pipe::Create());
  const pid_t publisher = fork();
  if (publisher == 0) {
    setpgid(0, 0);
    PendingFiles files;
    for (int i = 0; i < kFiles; ++i) files.Add(folder.Path(std::to_string(i))).IgnoreError();
    files.Publish().IgnoreError();
    _exit(0);
  }
  while (folder.List().empty() && waitpid(publisher, nullptr, WNOHANG) == 0) {
  }
  kill(-publisher, SIGKILL);
  waitpid(publisher, nullptr, 0);
  pipe.writer = File();
  XL_ASSERT_OK(pipe.reader.ReadToEnd(0).status());
  const Names names = folder.List();
  EXPECT_EQ(names.size(), kFiles);
  for (const std::string& name : names) EXPECT_NE(name[0], '.');
}

TEST(PendingFilesTest, ReplacesOldFilesAndRemovesStaleOnes) {
  const ScratchFolder folder;
  folder.Write("other", "kept");
  PendingFiles files;
  XL_ASSERT_OK_AND_ASSIGN(const File* file, files.Add(folder.Write("same", "old and long")));
  XL_ASSERT_OK(file->Write("new"));
  XL_ASSERT_OK(files.Publish({folder.Write("stale", "")}));
  EXPECT_EQ(folder.List(), (Names{"other", "same"}));
  EXPECT_EQ(folder.Read("same"), "new");
}

TEST(PendingFilesTest, AFailureKeepsTheOldFiles) {
  const ScratchFolder folder;
  PendingFiles files;
  XL_ASSERT_OK(files.Add(folder.Write("first", "old")).status());
  XL_ASSERT_OK(files.Add(folder.Path("blocked/second")).status());
  folder.Write("blocked", "");
  EXPECT_TRUE(FailsWith(files.Publish(), {"cannot create", "blocked"}));
  EXPECT_EQ(folder.List(), (Names{"blocked", "first"}));
  EXPECT_EQ(folder.Read("first"), "old");
}

TEST(PendingFilesTest, AStaleFolderOrARepeatedPathLosesNothing) {
  const ScratchFolder folder;
  PendingFiles files;
  XL_ASSERT_OK(files.Add(folder.Write("first", "old")).status());
  EXPECT_TRUE(FailsWith(files.Add(folder.Path("./first")).status(), {"two outputs"}));
  ASSERT_EQ(mkdir(folder.Path("folder").c_str(), 0700), 0);
  EXPECT_TRUE(FailsWith(files.Publish({folder.Write("stale", "old"), folder.Path("folder")}),
                        {"cannot remove"}));
  EXPECT_EQ(folder.Read("first"), "old");
  EXPECT_EQ(folder.Read("stale"), "old");
}

TEST(PendingFilesTest, WritesThroughALink) {
  const ScratchFolder folder;
  ASSERT_EQ(symlink(folder.Write("target", "old").c_str(), folder.Path("link").c_str()), 0);
  PendingFiles files;
  XL_ASSERT_OK_AND_ASSIGN(const File* file, files.Add(folder.Path("link")));
  XL_ASSERT_OK(file->Write("new"));
  XL_ASSERT_OK(files.Publish());
  EXPECT_EQ(folder.Read("target"), "new");
}

TEST(PendingFilesTest, RefusesAnImpossiblePathAtOnce) {
  const ScratchFolder folder;
  EXPECT_TRUE(FailsWith(PendingFiles().Add(folder.Write("file", "") + "/a").status(),
                        {"file/a", "Not a directory"}));
  EXPECT_TRUE(FailsWith(PendingFiles().Add(folder.Path()).status(), {"Is a directory"}));
}

}  // namespace
}  // namespace xla_like
