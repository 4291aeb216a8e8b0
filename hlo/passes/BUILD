load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    # GCC 12 merges the accessors of different InlinedVectors, and then warns of their sizes.
    copts = ["-Wno-array-bounds"],
    deps = [
        "//hlo",
        "//hlo/text",
    ],
)

xl_test(
    name = "pipeline_test",
    deps = [
        ":passes",
        "//hlo:test_support",
    ],
)
