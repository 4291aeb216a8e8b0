load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "fft",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    # It only writes a few hundred instructions.
    copts = UNOPTIMISED,
    deps = [
        "//hlo",
        "//hlo/labelled",
        "//programs:shard_layout",
    ],
)

xl_test(
    name = "plan_test",
    deps = [":fft"],
)
