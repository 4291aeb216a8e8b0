load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//hlo",
        "//hlo/text",
    ],
)
