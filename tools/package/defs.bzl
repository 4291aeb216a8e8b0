"""Turns the objects that the build already has into installable libraries, and those into packages."""

_Component = provider(
    doc = "One installed library.",
    fields = {
        "api": "The headers that users include.",
        "headers": "Every header that those could include.",
        "library": "The linked file.",
        "libraries": "That file, and those of the components under it.",
        "owners": "The labels whose code is in those files, or was left out of them.",
    },
)

_SHARED_FLAGS = [
    "-shared",
    "-fuse-ld=gold",
    "-s",
    "-Wl,--as-needed,--gc-sections,-O2,-Bsymbolic-functions,-z,defs,-z,relro,-z,now",
    # The watchdog's thread and the registered backends would outlive a dlclose().
    "-Wl,-z,nodelete",
    "-Wl,-rpath,$ORIGIN",
]

def _linker_inputs(targets):
    merged = cc_common.merge_cc_infos(cc_infos = [target[CcInfo] for target in targets])
    return merged.linking_context.linker_inputs.to_list()

def _libraries(inputs):
    return [library for input in inputs for library in input.libraries]

def _link_flags(inputs):
    return [flag for input in inputs for flag in input.user_link_flags]

def _as_shared(flag):
    """The user's program and ours must share one Abseil, and Debian's archives are not PIC."""
    return "-l" + flag[len("-l:lib"):-len(".a")] if flag.startswith("-l:lib") else flag

def _link_shared(ctx, archives, lower, flags):
    library = ctx.actions.declare_file("libxla_like_%s.so" % ctx.label.name)
    arguments = ctx.actions.args()
    arguments.add_all(_SHARED_FLAGS + ["-o", library, "-Wl,--whole-archive"] + archives)
    arguments.add_all(["-Wl,--no-whole-archive"] + lower + [_as_shared(flag) for flag in flags])
    ctx.actions.run_shell(
        # Until 1.0, each minor version has its own ABI.
        command = r'g++ "$@" -Wl,-soname,%s.$(grep -oP "\"\K\d+\.\d+" %s)' % (
            library.basename,
            ctx.file._version.path,
        ),
        arguments = [arguments],
        inputs = archives + lower + [ctx.file._version],
        outputs = [library],
        use_default_shell_env = True,
    )
    return library

def _merge_archives(ctx, archives):
    library = ctx.actions.declare_file("libxla_like_%s.a" % ctx.label.name)
    script = ["create " + library.path] + ["addlib " + file.path for file in archives] + ["save"]
    ctx.actions.run_shell(
        command = r"printf '%s\n' " + '"$@" | ar -DM',
        arguments = script,
        inputs = archives,
        outputs = [library],
        use_default_shell_env = True,
    )
    return library

def _component_impl(ctx):
    below = ctx.attr.above[_Component] if ctx.attr.above else None
    lower = below.libraries if below else []
    elsewhere = (below.owners if below else []) + [target.label for target in ctx.attr.without]
    inputs = _linker_inputs(ctx.attr.api + ctx.attr.deps)
    named = [target.label for target in ctx.attr.deps]
    own = [input for input in inputs if input.owner in named or input.owner not in elsewhere]
    archives = [library.static_library or library.pic_static_library for library in _libraries(own)]
    if not ctx.attr.static:
        library = _link_shared(ctx, archives, lower, _link_flags(inputs))
    elif any([library.alwayslink for library in _libraries(own)]):
        fail("A linker would leave the registrations in this archive out.")
    else:
        library = _merge_archives(ctx, archives)
    contexts = [target[CcInfo].compilation_context for target in ctx.attr.api]
    return [
        DefaultInfo(files = depset([library])),
        _Component(
            api = [file for context in contexts for file in context.direct_public_headers],
            headers = depset(transitive = [context.headers for context in contexts]),
            library = library,
            libraries = [library] + lower,
            owners = elsewhere + [input.owner for input in own],
        ),
    ]

component = rule(
    doc = "The library `xla_like_NAME`: all that its targets link, less what is in a library under it.",
    implementation = _component_impl,
    attrs = {
        "above": attr.label(providers = [_Component], doc = "The component that this one links."),
        "api": attr.label_list(providers = [CcInfo], doc = "Targets whose headers are installed."),
        "deps": attr.label_list(providers = [CcInfo], doc = "Targets that give only code."),
        "static": attr.bool(),
        "without": attr.label_list(doc = "Left out here, and above unless in `deps`."),
        "_version": attr.label(default = "//xla_like:version.h", allow_single_file = True),
    },
)

def _ours(headers):
    """Leaves out the system's headers, and Bazel's links to ours."""
    return [
        file
        for file in headers
        if not file.owner.workspace_name and "/_virtual_includes/" not in file.path
    ]

def _by_name(files):
    return {file.short_path: file.path for file in files}

def _packages_impl(ctx):
    components = [target[_Component] for target in ctx.attr.components]
    libraries = [component.library for component in components]
    headers = _ours(depset(transitive = [component.headers for component in components]).to_list())
    api = _ours([file for component in components for file in component.api])
    manifest = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(manifest, struct(
        abseil = ctx.attr.abseil,
        api = [file.short_path for file in api],
        command = ctx.executable.command.path,
        command_link_flags = _link_flags(_linker_inputs([ctx.attr.command_code])),
        documents = _by_name(ctx.files.documents),
        headers = _by_name(headers),
        libraries = [file.path for file in libraries],
    ).to_json())
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = "python3",
        arguments = ["-B", ctx.file._main.path, manifest.path, folder.path],
        inputs = [manifest, ctx.executable.command] + ctx.files._scripts + ctx.files.documents +
                 headers + libraries,
        outputs = [folder],
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([folder]), runfiles = ctx.runfiles([folder]))]

packages = rule(
    doc = "A folder with the .deb and the tarball.",
    implementation = _packages_impl,
    attrs = {
        "abseil": attr.string_list(doc = "The pkg-config modules that the headers need."),
        "command": attr.label(executable = True, cfg = "target"),
        "command_code": attr.label(providers = [CcInfo], doc = "What the command links."),
        "components": attr.label_list(providers = [_Component]),
        "documents": attr.label_list(allow_files = True),
        "_main": attr.label(default = "//tools/package:main.py", allow_single_file = True),
        "_scripts": attr.label(default = "//tools/package:scripts"),
    },
)
