load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:hlo_users"])

genrule(
    name = "schema",
    srcs = [
        "hlo.proto",
        "schema.awk",
    ],
    outs = ["schema.h"],
    cmd = "protoc -o /dev/null -I $$(dirname $(location hlo.proto)) $(location hlo.proto) && " +
          "awk -f $(location schema.awk) $(location hlo.proto) > $@",
)

xl_library(
    name = "internal_headers",
    hdrs = ["schema.h"] + glob(
        ["*.h"],
        exclude = ["module_proto.h"],
    ),
    visibility = ["//visibility:private"],
)

xl_library(
    name = "proto",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = ["module_proto.h"],
    deps = [
        ":internal_headers",
        "//core:catching",
        "//hlo",
        "//hlo/text",
        "@protobuf",
    ],
)

filegroup(
    name = "jax_protos",
    testonly = True,
    srcs = glob(["testdata/*.pb"]),
)

xl_test(
    name = "module_proto_test",
    data = ["testdata/every_attribute.hlo"],
    deps = [
        ":proto",
        "//hlo:test_support",
    ],
)
