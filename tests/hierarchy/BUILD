load("//tools:defs.bzl", "xl_test")

xl_test(
    name = "conformance_test",
    srcs = ["on_three_hosts.cc"],
    env = {"XLA_LIKE_TEST_BACKEND": "auto"},
    deps = [
        "//backends/cpu/collectives/hierarchy",
        "//tests/conformance:harness",
        "//tests/conformance:suite",
        "//tests/hosts:test_support",
    ],
)

xl_test(
    name = "hierarchy_test",
    deps = [
        "//backends/cpu/collectives/hierarchy",
        "//backends/cpu/collectives/tcp",
        "//tests/conformance:harness",
        "//tests/hosts:test_support",
    ],
)
