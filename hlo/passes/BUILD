load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//core:catching",
        "//hlo",
        "//hlo/labelled",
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
