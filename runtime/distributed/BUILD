load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:runtime_users"])

PUBLIC_HEADERS = [
    "coordinator.h",
    "coordinator_client.h",
    "discovery.h",
    "job.h",
    "job_member.h",
    "task_state.h",
]

genrule(
    name = "coordination_sources",
    srcs = ["coordination.proto"],
    outs = [
        "coordination.grpc.pb.cc",
        "coordination.grpc.pb.h",
        "coordination.pb.cc",
        "coordination.pb.h",
    ],
    cmd = "protoc -I $$(dirname $<) --cpp_out=$(RULEDIR) --grpc_out=$(RULEDIR) " +
          "--plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin) $<",
)

xl_library(
    name = "distributed",
    srcs = [
        "coordination.grpc.pb.cc",
        "coordination.pb.cc",
    ] + glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = PUBLIC_HEADERS,
    # Nothing here is hot, and gRPC's templates are slow to optimise.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":internal_headers",
        "//core",
        "//core/os",
        "//core/os/net",
        "//core/os/net:token_proof",
        "@grpc",
    ],
)

xl_library(
    name = "internal_headers",
    hdrs = [
        "coordination.grpc.pb.h",
        "coordination.pb.h",
    ] + glob(
        ["*.h"],
        exclude = PUBLIC_HEADERS,
    ),
    visibility = ["//visibility:private"],
)

xl_test(
    name = "distributed_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":distributed",
        "//core/os/net:test_support",
    ],
)
