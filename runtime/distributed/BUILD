load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:runtime_users"])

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
        "coordinator.cc",
        "coordinator_client.cc",
        "endpoint.cc",
        "job.cc",
        "job_state.cc",
        "wire.cc",
    ],
    hdrs = [
        "coordinator.h",
        "coordinator_client.h",
        "job.h",
    ],
    # Nothing here is hot, and gRPC's templates are slow to optimise.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    deps = [
        ":internal_headers",
        "//core",
        "@grpc",
    ],
)

xl_library(
    name = "internal_headers",
    hdrs = [
        "coordination.grpc.pb.h",
        "coordination.pb.h",
        "endpoint.h",
        "job_state.h",
        "wire.h",
    ],
    visibility = ["//visibility:private"],
)

xl_test(
    name = "coordinator_test",
    deps = [":distributed"],
)
