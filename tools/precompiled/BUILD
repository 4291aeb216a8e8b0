load("//tools:defs.bzl", "UNOPTIMISED")
load(":defs.bzl", "precompiled_header")

package(default_visibility = ["//visibility:public"])

# These headers hide a missing include from the build. Lint finds it.
config_setting(
    name = "enabled",
    define_values = {"precompiled_headers": "yes"},
)

COMMON = [
    "absl/container/flat_hash_map.h",
    "absl/container/inlined_vector.h",
    "absl/status/statusor.h",
    "absl/strings/match.h",
    "absl/strings/str_cat.h",
    "absl/strings/str_format.h",
    "absl/strings/str_join.h",
    "absl/strings/str_split.h",
    "absl/strings/string_view.h",
    "absl/time/clock.h",
    "algorithm",
    "array",
    "atomic",
    "bit",
    "chrono",
    "cmath",
    "cstddef",
    "cstdint",
    "cstdlib",
    "cstring",
    "deque",
    "functional",
    "limits",
    "map",
    "memory",
    "mutex",
    "numeric",
    "optional",
    "random",
    "set",
    "span",
    "string",
    "thread",
    "tuple",
    "utility",
    "vector",
]

precompiled_header(
    name = "common",
    includes = COMMON,
    variants = {
        "optimised": [],
        "unoptimised": UNOPTIMISED,
    },
)

precompiled_header(
    name = "test",
    includes = COMMON + ["gtest/gtest.h"],
    variants = {"unoptimised": UNOPTIMISED},
)
