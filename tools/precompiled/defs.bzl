"""GCC's precompiled headers, which Bazel's own rules lack."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

def _compile_flags(ctx, toolchain):
    """GCC uses a precompiled header only under the flags that made it."""
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
        ),
    )

def _precompiled_header_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    flags = _compile_flags(ctx, toolchain)
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    ctx.actions.write(header, "".join(["#include <%s>\n" % name for name in ctx.attr.includes]))
    outputs = [header]
    for name, own_flags in ctx.attr.variants.items():
        outputs.append(ctx.actions.declare_file("%s.gch/%s" % (header.basename, name)))
        ctx.actions.run(
            executable = toolchain.compiler_executable,
            arguments = flags + own_flags + ["-w", "-xc++-header", header.path, "-o", outputs[-1].path],
            inputs = [header],
            outputs = outputs[-1:],
            use_default_shell_env = True,
        )
    context = cc_common.create_compilation_context(headers = depset(outputs))
    return [CcInfo(compilation_context = context)]

precompiled_header = rule(
    doc = "Writes `NAME.h`, for `-include`. Where no variant fits, GCC reads it as text.",
    implementation = _precompiled_header_impl,
    attrs = {
        "includes": attr.string_list(),
        "variants": attr.string_list_dict(doc = "The further flags of each."),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
