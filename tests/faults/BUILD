load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

package(default_testonly = True)

xl_library(
    name = "placements",
    srcs = ["placements.cc"],
    hdrs = [
        "placements.h",
        "scenario.h",
    ],
    copts = UNOPTIMISED,
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//backends/cpu/collectives/gloo",
        "//backends/cpu/collectives/hierarchy",
        "//backends/cpu/collectives/shm",
        "//backends/cpu/collectives/tcp",
        "//tests/hosts:test_support",
        "//xla_like/testing:trial",
    ],
)

xl_test(
    name = "faults_test",
    srcs = [
        "exhaustion_test.cc",
        "losses.cc",
        "orders.cc",
        "quick_rank_test.cc",
        "scenarios_test.cc",
        "split_test.cc",
    ],
    copts = UNOPTIMISED,
    deps = [
        ":placements",
        "//runtime/distributed",
    ],
)

xl_test(
    name = "soak_test",
    deps = [":placements"],
)

xl_test(
    name = "command_test",
    deps = ["//tests:command_process"],
)

sh_test(
    name = "survivors_example_test",
    srcs = ["survivors_example_test.sh"],
    data = ["//examples:survivors"],
)
