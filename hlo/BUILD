load("//tools:defs.bzl", "xl_library")

package(default_visibility = ["//:hlo_users"])

# Shapes, literals and the IR.
xl_library(
    name = "ir",
    hdrs = [
        "attributes.h",
        "size_limits.h",
        "literal.h",
        "module.h",
        "opcode.h",
        "shape.h",
    ],
    deps = [
        "//core:element_type",
        "//core:status",
    ],
)

# The IR with all that reads, writes and checks it.
xl_library(
    name = "hlo",
    hdrs = [
        "builder.h",
        "collective_groups.h",
        "parser.h",
        "printer.h",
        "verifier.h",
    ],
    deps = [
        ":ir",
        "//core",
    ],
)
