load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:backend_users"])

xl_library(
    name = "network",
    srcs = [
        "address_exchange.cc",
        "block_layout.cc",
        "link_collectives.cc",
        "listening_address.cc",
        "link_probe.cc",
        "network_transport.cc",
        "schedule_run.cc",
        "signature_audit.cc",
        "step_evaluator.cc",
    ],
    hdrs = [
        "address_exchange.h",
        "block_layout.h",
        "frame_header.h",
        "link.h",
        "link_collectives.h",
        "listening_address.h",
        "link_probe.h",
        "network_transport.h",
        "roster.h",
        "schedule_run.h",
        "signal_guards.h",
        "signature_audit.h",
        "socket_options.h",
        "step_evaluator.h",
    ],
    deps = [
        "//backends/cpu/collectives:available_memory",
        "//backends/cpu/collectives:cpu_communicator",
        "//backends/cpu/collectives:reduce_kernels",
        "//backends/cpu/simd",
        "//core/os/net",
        "//core/schedules",
    ],
)
