load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:backend_users"])

xl_library(
    name = "gloo",
    srcs = ["gloo_collectives.cc"],
    visibility = ["//visibility:public"],
    deps = [":gloo_link"],
    alwayslink = True,
)

xl_library(
    name = "gloo_link",
    srcs = [
        "frame_slots.cc",
        "gloo_link.cc",
        "gloo_mesh.cc",
    ],
    hdrs = [
        "frame_slots.h",
        "gloo_link.h",
        "gloo_mesh.h",
    ],
    deps = [
        "//backends/cpu/collectives/network",
        "//backends/cpu/collectives/tcp:tcp_link",
        "@gloo",
    ],
)

xl_test(
    name = "gloo_test",
    srcs = [
        "frame_slots_test.cc",
        "gloo_collectives_test.cc",
        "gloo_link_test.cc",
    ],
    deps = [
        ":gloo",
        ":gloo_link",
    ],
)
