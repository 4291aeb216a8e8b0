load("//backends/gpu/double:defs.bzl", "gpu_test")
load("//tools:defs.bzl", "xl_test")

[xl_test(
    name = backend + "_test",
    tags = tags,
    deps = [
        "//backends/cpu/collectives/" + library,
        "//xla_like/testing:conformance",
    ],
) for backend, library, tags in [
    ("threads", "shm", ["tsan"]),
    ("shm", "shm", []),
    ("gloo", "gloo", []),
    ("tcp", "tcp", []),
]]

gpu_test(
    name = "nccl_test",
    deps = [
        "//backends/gpu/nccl",
        "//xla_like/testing:conformance",
    ],
)

xl_test(
    name = "shared_memory_test",
    deps = [
        "//backends/cpu/collectives/shm",
        "//xla_like/testing:trial",
    ],
)

xl_test(
    name = "huge_message_test",
    tags = ["manual"],
    deps = [
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/shm",
        "//xla_like/testing:trial",
    ],
)
