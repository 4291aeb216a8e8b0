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
        "//runtime",
    ],
)

alias(
    name = "client",
    actual = ":executable",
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

xl_library(
    name = "version",
    hdrs = ["version.h"],
)
