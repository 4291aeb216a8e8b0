// NVRTC, and the driver's modules and launches. Machine code is a shared object from the host's
// compiler, after its size.

#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <mutex>
#include <sstream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "xla_like/backends/gpu/double/fake_driver.h"
#include "xla_like/backends/gpu/double/kernel_runner.h"
#include "xla_like/core/os/descriptor.h"

namespace xla_like::gpu::fake {
namespace {

constexpr char kEmulation[] =
#include "backends/gpu/double/emulation.cuh.inc"
    ;
constexpr int kCompilationError = 6;
constexpr int kNotFound = 500;

// Bazel gives a test no home, and without a cache every rank would compile every kernel.
const char* const kTestFolder = std::getenv("TEST_TMPDIR");
const bool kHasCache = kTestFolder != nullptr && setenv("XDG_CACHE_HOME", kTestFolder, 0) == 0;

class MemoryFile {
 public:
  explicit MemoryFile(absl::string_view contents = "") { std::ofstream(path()) << contents; }
  std::string path() const { return absl::StrCat("/proc/", getpid(), "/fd/", file_.get()); }
  std::string Read() const { return (std::ostringstream() << std::ifstream(path()).rdbuf()).str(); }

 private:
  Descriptor file_{memfd_create("kernels", MFD_CLOEXEC)};
};

struct Program {
  std::string source, log, image;
};

struct Function {
  EmulatedKernel run;
  const unsigned* parameter_sizes;  // Ends with 0.
};

struct Module {
  MemoryFile file;
  void* library = dlopen(file.path().c_str(), RTLD_NOW);
  std::mutex mutex;
  std::deque<Function> functions;
};

// The name before the first parenthesis that is not that of __launch_bounds__.
absl::string_view KernelName(absl::string_view declaration) {
  for (absl::string_view part : absl::StrSplit(declaration, '(')) {
    const absl::string_view name = part.substr(part.find_last_of(" \n)") + 1);
    if (name != "__launch_bounds__") return name;
  }
  return "";
}

std::string ForHostCompiler(const std::string& source) {
  std::string text = absl::StrCat(kEmulation, source, "\n");
  const std::vector<absl::string_view> parts = absl::StrSplit(source, "__global__");
  for (size_t i = 1; i < parts.size(); ++i) {
    absl::StrAppend(&text, "EMULATE_KERNEL(", KernelName(parts[i]), ")\n");
  }
  return text;
}

bool RunHostCompiler(Program& program) {
  const MemoryFile source(ForHostCompiler(program.source)), image, log;
  // A misaligned access faults on a GPU.
  const std::string command = absl::StrCat(
      "g++ -std=c++17 -O1 -w -pipe -shared -fPIC -ffp-contract=off -fno-strict-aliasing -fwrapv "
      "-fno-gnu-unique -Wl,-Bsymbolic -fsanitize=alignment -fsanitize-undefined-trap-on-error "
      "-x c++ ",
      source.path(), " -o ", image.path(), " 2>", log.path());
  const char* const arguments[] = {"sh", "-c", command.c_str(), nullptr};
  pid_t child = 0;
  int outcome = -1;
  if (posix_spawnp(&child, "sh", nullptr, nullptr, const_cast<char**>(arguments), environ) == 0) {
    waitpid(child, &outcome, 0);
  }
  program.log = log.Read();
  program.image = image.Read();
  const size_t bytes = program.image.size();
  program.image.insert(0, reinterpret_cast<const char*>(&bytes), sizeof(bytes));
  return outcome == 0;
}

Program& ProgramOf(void* program) { return *static_cast<Program*>(program); }

}  // namespace

extern "C" {

// Keeps the cache's entries apart from the real compiler's, and from another emulation's.
int nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(std::hash<std::string_view>()(kEmulation));
  return 0;
}

int nvrtcCreateProgram(void** program, const char* source, const char*, int, const char* const*,
                       const char* const*) {
  return *program = new Program{source}, 0;
}
int nvrtcDestroyProgram(void** program) { return delete &ProgramOf(*program), 0; }
int nvrtcCompileProgram(void* program, int, const char* const*) {
  return RunHostCompiler(ProgramOf(program)) ? 0 : kCompilationError;
}
int nvrtcGetProgramLogSize(void* program, size_t* bytes) {
  return *bytes = ProgramOf(program).log.size(), 0;
}
int nvrtcGetProgramLog(void* program, char* log) {
  return ProgramOf(program).log.copy(log, std::string::npos), 0;
}
int nvrtcGetCUBINSize(void* program, size_t* bytes) {
  return *bytes = ProgramOf(program).image.size(), 0;
}
int nvrtcGetCUBIN(void* program, char* image) {
  return ProgramOf(program).image.copy(image, std::string::npos), 0;
}

int cuModuleLoadData(void** handle, const void* image) {
  RequireContext();
  size_t bytes = 0;
  std::memcpy(&bytes, image, sizeof(bytes));
  auto* module = new Module{MemoryFile({static_cast<const char*>(image) + sizeof(bytes), bytes})};
  if (module->library == nullptr) Violation(dlerror());
  return *handle = module, 0;
}

int cuModuleUnload(void* handle) {
  const std::unique_ptr<Module> module(static_cast<Module*>(handle));
  return dlclose(module->library);
}

int cuModuleGetFunction(void** function, void* handle, const char* name) {
  Module& module = *static_cast<Module*>(handle);
  void* run = dlsym(module.library, absl::StrCat(name, "_run").c_str());
  void* sizes = dlsym(module.library, absl::StrCat(name, "_sizes").c_str());
  if (run == nullptr) return kNotFound;
  const std::lock_guard lock(module.mutex);
  *function = &module.functions.emplace_back(reinterpret_cast<EmulatedKernel>(run),
                                             reinterpret_cast<const unsigned* (*)()>(sizes)());
  return 0;
}

int cuLaunchKernel(void* handle, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned,
                   void* stream, void** arguments, void**) {
  const Triple grid = {blocks_x, blocks_y, blocks_z}, block = {threads_x, threads_y, threads_z};
  Require(blocks_x - 1 < 0x7fffffff && blocks_y - 1 < 65535 && blocks_z - 1 < 65535 &&
              threads_x * threads_y * threads_z - 1 < 1024 && threads_z <= 64,
          "a launch is within the limits on blocks and threads");
  const Function function = *static_cast<Function*>(handle);
  std::vector<std::vector<char>> values;
  for (const unsigned* size = function.parameter_sizes; *size != 0; ++size) {
    const char* value = static_cast<char*>(*arguments++);
    values.emplace_back(value, value + *size);
  }
  Enqueue(stream, [=]() mutable {
    std::vector<void*> pointers(values.size());
    for (size_t i = 0; i < values.size(); ++i) pointers[i] = values[i].data();
    RunGrid(function.run, pointers.data(), grid, block);
  });
  return 0;
}

}  // extern "C"

}  // namespace xla_like::gpu::fake
