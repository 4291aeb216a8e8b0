load("//tools:defs.bzl", "xl_binary")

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
