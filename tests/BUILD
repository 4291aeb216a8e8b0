load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

xl_library(
    name = "command_process",
    testonly = True,
    srcs = ["command_process.cc"],
    hdrs = [
        "command_process.h",
        "modules.h",
    ],
    copts = UNOPTIMISED,
    data = [
        "//examples:modules",
        "//xla_like",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//core/os/net:test_support",
        "//xla_like/io:test_support",
    ],
)

xl_test(
    name = "command_test",
    srcs = [
        "failures_test.cc",
        "inspection_test.cc",
        "proto_test.cc",
        "record_test.cc",
        "run_command_test.cc",
        "test_command_test.cc",
    ],
    data = ["//hlo/proto:jax_protos"],
    deps = [
        ":command_process",
        "//hlo/passes",
    ],
)

xl_test(
    name = "corpus_test",
    tags = ["corpus"],
    deps = [
        ":command_process",
        "//hlo:test_support",
        "//tests/hosts:test_support",
    ],
)
