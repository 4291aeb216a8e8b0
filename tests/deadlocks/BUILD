load("//tools:defs.bzl", "xl_test")

xl_test(
    name = "agreement_test",
    deps = [
        "//hlo/analysis:deadlocks",
        "//xla_like:executable",
    ],
)
