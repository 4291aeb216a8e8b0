load("//tools:defs.bzl", "xl_test")

xl_test(
    name = "conformance_test",
    deps = [
        "//backends/cpu/collectives/hierarchy",
        "//tests/hosts:test_support",
        "//xla_like/testing:conformance",
    ],
)

xl_test(
    name = "hierarchy_test",
    deps = [
        "//backends/cpu/collectives/hierarchy",
        "//backends/cpu/collectives/tcp",
        "//tests/hosts:test_support",
        "//xla_like/testing:trial",
    ],
)
