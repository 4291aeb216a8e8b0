load("//tools:defs.bzl", "xl_binary", "xl_library")

package(default_visibility = ["//visibility:public"])

# Compiles HLO and runs it, on `threads`, `shm` or any other backend that is linked in.
xl_library(
    name = "executable",
    srcs = [
        "executable.cc",
        "loaded_device.cc",
        "loaded_executable.cc",
    ],
    hdrs = [
        "executable.h",
        "loaded_executable.h",
    ],
    deps = [
        "//backends/cpu/collectives/shm",
        "//backends/cpu/kernels",
        "//core",
        "//core:host_access",
        "//hlo",
        "//hlo/passes",
        "//hlo/proto",
        "//runtime",
    ],
)

# Collectives alone, with no HLO and no gRPC.
xl_library(
    name = "communicator",
    hdrs = ["communicator.h"],
    deps = [
        "//backends/cpu/collectives/hierarchy",
        "//backends/cpu/collectives/shm",
        "//backends/cpu/collectives/tcp",
        "//backends/gpu/nccl",
        "//core",
        "//core:folder_store",
        "//core:stored_operation",
    ],
)

# Compiles HLO and runs it on any backend, in one process or in a job.
xl_library(
    name = "client",
    srcs = ["client.cc"],
    hdrs = ["client.h"],
    deps = [
        ":communicator",
        ":executable",
        ":task_backends",
        "//backends/gpu/kernels",
    ],
)

xl_library(
    name = "task_backends",
    srcs = ["task_backends.cc"],
    hdrs = ["task_backends.h"],
    visibility = ["//:top_layers"],
    deps = [
        ":communicator",
        "//backends/cpu/collectives:cpu_communicator",
        "//backends/cpu/collectives/gloo",
        "//runtime/distributed",
    ],
)

# The command with no need of a GPU for `--backend nccl`.
xl_binary(
    name = "xla_like_on_double",
    testonly = True,
    deps = [
        "//backends/gpu/double",
        "//xla_like/cli:main",
    ],
)

xl_binary(
    name = "xla_like",
    deps = ["//xla_like/cli:main"],
)

# The distributed FFT.
xl_library(
    name = "fft",
    srcs = ["fft.cc"],
    hdrs = ["fft.h"],
    deps = [
        ":executable",
        "//backends/cpu/kernels:copy",
        "//programs/fft",
    ],
)

# Predicts times on other machines.
xl_library(
    name = "simulation",
    srcs = ["simulation.cc"],
    hdrs = ["simulation.h"],
    deps = [
        ":executable",
        "//simulator",
        "//xla_like/io:file",
    ],
)

# The GoogleTest kit, with every backend. //xla_like/testing has its parts.
xl_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    deps = [
        ":client",
        "//xla_like/testing:conformance",
        "//xla_like/testing:run_hlo",
    ],
)

xl_library(
    name = "version",
    hdrs = ["version.h"],
)
