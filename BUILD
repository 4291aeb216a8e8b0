# Who may depend on each layer. docs/architecture.md explains the order.

package_group(
    name = "top_layers",
    packages = [
        "//bench/...",
        "//examples/...",
        "//tests/...",
        "//tools/package",
        "//xla_like/...",
    ],
)

package_group(
    name = "backend_users",
    includes = [":top_layers"],
    packages = ["//backends/..."],
)

package_group(
    name = "runtime_users",
    includes = [":backend_users"],
    packages = [
        "//runtime/...",
        "//simulator/...",
    ],
)

package_group(
    name = "hlo_users",
    includes = [":runtime_users"],
    packages = [
        "//hlo/...",
        "//programs/...",
    ],
)

exports_files(["dev"])

filegroup(
    name = "manual",
    srcs = glob([
        "*.md",
        "docs/*",
    ]),
    visibility = [
        "//tests/docs:__pkg__",
        "//tools/package:__pkg__",
    ],
)
