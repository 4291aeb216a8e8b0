load("//tools:defs.bzl", "xl_test")

[sh_test(
    name = name,
    srcs = [name + ".sh"],
    data = [
        "support.sh",
        "//simulator/machine:built_in/tpu-v4p.textproto",
        "//xla_like",
    ],
) for name in [
    "files_test",
    "limits_test",
]]

xl_test(
    name = "api_limits_test",
    deps = ["//xla_like:executable"],
)
