load("//tools:defs.bzl", "UNOPTIMISED", "xl_library")

package(default_visibility = ["//:hlo_users"])

xl_library(
    name = "labelled",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # It only writes a few hundred instructions.
    copts = UNOPTIMISED,
    deps = ["//hlo"],
)
