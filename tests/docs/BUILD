filegroup(
    name = "checker",
    srcs = glob([
        "*.py",
        "stand_ins/*",
    ]) + [
        "//:dev",
        "//examples:files",
        "//xla_like",
    ],
)

sh_test(
    name = "commands_test",
    timeout = "long",
    srcs = ["commands_test.py"],
    # With the programs that pages build or run.
    data = [
        ":checker",
        "//:manual",
        "//examples:all_reduce",
        "//examples:communicator",
        "//examples:extensions",
        "//examples:steps",
        "//examples/alignment",
        "//examples/poisson",
        "//tools:package_lists",
        "//tools/package:packages",
    ],
    tags = ["packages"],
)

# These read the checkout itself, so their verdicts are not cached.
[sh_test(
    name = name,
    srcs = [name + ".py"],
    data = [":checker"],
    tags = ["external"],
) for name in [
    "checker_test",
    "references_test",
]]
