load("//tools:defs.bzl", "xl_binary")

xl_binary(
    name = "limits",
    srcs = ["limits.cc"],
    deps = [
        "//backends/cpu/collectives:cache_lines",
        "//backends/cpu/collectives:reduce_kernels",
        "//backends/cpu/collectives/network",
        "//backends/cpu/collectives/shm",
        "//core",
        "//core/os",
        "//xla_like/cli:launcher",
    ],
)

# mpi_driver.cc is not here: compare.py builds it against each MPI that it installs.
xl_binary(
    name = "gloo_driver",
    srcs = [
        "driver.h",
        "gloo_driver.cc",
    ],
    deps = [
        "//xla_like/cli:bench_method",
        "@gloo",
    ],
)
