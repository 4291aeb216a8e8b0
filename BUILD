# Who may depend on each layer. docs/architecture.md explains the order.

package_group(
    name = "top_layers",
    packages = [
        "//bench/...",
        "//examples/...",
        "//tests/...",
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
