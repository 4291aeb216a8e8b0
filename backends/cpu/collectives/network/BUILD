load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:backend_users"])

xl_library(
    name = "network",
    srcs = [
        "block_layout.cc",
        "network_transport.cc",
        "schedule_run.cc",
        "signature_audit.cc",
        "step_evaluator.cc",
    ],
    hdrs = [
        "block_layout.h",
        "frame_header.h",
        "link.h",
        "network_transport.h",
        "schedule_run.h",
        "signature_audit.h",
        "step_evaluator.h",
    ],
    deps = [
        "//backends/cpu/collectives:cpu_communicator",
        "//backends/cpu/collectives:reduce_kernels",
        "//backends/cpu/simd",
        "//core/schedules",
    ],
)
