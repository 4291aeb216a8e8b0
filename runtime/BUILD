load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:runtime_users"])

xl_library(
    name = "device",
    hdrs = [
        "device.h",
        "fused_stage.h",
        "stream.h",
    ],
    deps = ["//core"],
)

# From a module to steps on planned memory.
xl_library(
    name = "plan",
    srcs = [
        "arena_packing.cc",
        "buffer_assignment.cc",
        "collective_lowering.cc",
        "constant_evaluator.cc",
        "custom_call_lowering.cc",
        "dependencies.cc",
        "element_order.cc",
        "entry_signature.cc",
        "fused_lowering.cc",
        "grouping_table.cc",
        "lowering.cc",
        "memory_use.cc",
        "plan_printer.cc",
        "routine_builder.cc",
        "source_lines.cc",
        "step_order.cc",
        "trip_count.cc",
        "view_folding.cc",
    ],
    hdrs = [
        "arena_packing.h",
        "buffer_assignment.h",
        "collective_lowering.h",
        "constant_evaluator.h",
        "custom_call.h",
        "custom_call_lowering.h",
        "dependencies.h",
        "element_order.h",
        "entry_signature.h",
        "fused_lowering.h",
        "grouping_table.h",
        "lowering.h",
        "memory_use.h",
        "plan.h",
        "plan_printer.h",
        "routine_builder.h",
        "source_lines.h",
        "step_order.h",
        "trip_count.h",
        "view_folding.h",
    ],
    deps = [
        ":device",
        "//core",
        "//core:catching",
        "//hlo",
        "//hlo/analysis:transfers",
    ],
)

# Runs a plan.
xl_library(
    name = "runtime",
    srcs = [
        "buffer_checker.cc",
        "collective_thunks.cc",
        "control_thunks.cc",
        "custom_call_thunk.cc",
        "device_mirrors.cc",
        "end_markers.cc",
        "fused_thunk.cc",
        "local_thunks.cc",
        "pending_set.cc",
        "rank_context.cc",
        "rank_executor.cc",
        "recorder.cc",
        "routine_executor.cc",
        "stream_order.cc",
        "stream_routine.cc",
        "timeline.cc",
    ],
    hdrs = [
        "buffer_checker.h",
        "chunk_queue.h",
        "collective_thunks.h",
        "control_thunks.h",
        "custom_call_thunk.h",
        "device_mirrors.h",
        "end_markers.h",
        "fused_thunk.h",
        "local_thunks.h",
        "pending_set.h",
        "profile.h",
        "rank_context.h",
        "rank_executor.h",
        "recorder.h",
        "routine_executor.h",
        "stream_order.h",
        "stream_routine.h",
        "thunk.h",
    ],
    deps = [
        ":plan",
        "//core:patience",
    ],
)

xl_test(
    name = "runtime_test",
    srcs = glob(["*_test.cc"]),
    tags = ["tsan"],
    deps = [":runtime"],
)
