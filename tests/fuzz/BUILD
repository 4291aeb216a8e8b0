load("//tools:defs.bzl", "UNOPTIMISED", "WARNINGS", "xl_library")

package(default_testonly = True)

xl_library(
    name = "replay",
    srcs = [
        "mutation.cc",
        "replay_main.cc",
    ],
    hdrs = [
        "mutation.h",
        "target.h",
    ],
    copts = UNOPTIMISED,
    deps = ["@absl"],
)

xl_library(
    name = "modules",
    srcs = ["modules.cc"],
    hdrs = ["modules.h"],
    copts = UNOPTIMISED,
    data = glob(["seeds/*"]) + [
        "//examples:modules",
        "//hlo/proto:testdata/every_attribute.hlo",
    ],
    deps = [
        ":replay",
        "//hlo/analysis:deadlocks",
        "//xla_like:executable",
        "//xla_like/io:file",
    ],
)

xl_library(
    name = "wire",
    srcs = glob(["wire/*.cc"]),
    hdrs = ["wire/parsers.h"],
    copts = UNOPTIMISED,
    deps = [
        ":replay",
        "//backends/cpu/collectives/gloo:gloo_link",
        "//backends/cpu/collectives/hierarchy",
        "//runtime",
        "//runtime/distributed",
    ],
)

# Each runs its seeds and seeded mutations. `./dev fuzz` links them again with libFuzzer.
[cc_test(
    name = name + "_fuzzer",
    srcs = [name + "_fuzzer.cc"],
    copts = WARNINGS + UNOPTIMISED,
    deps = [":replay"] + deps,
) for name, deps in {
    "hlo": [":modules"],
    "proto": [
        ":modules",
        "//hlo/proto",
    ],
    "npy": ["//xla_like/io:sharded_array"],
    "wire": [":wire"],
}.items()]
