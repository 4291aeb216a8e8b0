"""C++ rules with the project's warnings and include spelling."""

WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Werror",
    # GCC 12 reports false ones in absl::InlinedVector, and unrelated edits move them.
    "-Wno-array-bounds",
    "-Wno-missing-field-initializers",
    "-Wno-sign-compare",
]

# For code that is slow to optimise and gains nothing from it.
UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]

# Another workspace does not read our .bazelrc, and its compiler may warn of other things. Its
# default mode would leave the kernels many times slower; `--per_file_copt` overrides all of these.
_AS_A_DEPENDENCY = [
    "-std=c++20",
    "-ffp-contract=off",
    "-fno-semantic-interposition",
    "-O2",
    "-w",
]

def _is_dependency():
    return native.repository_name() != "@"

def _if_precompiling(values):
    return select({"//tools/precompiled:enabled": values, "//conditions:default": []})

def _compilation(copts, deps, header = "common"):
    """The attributes `copts` and `deps`, with what every target gets."""
    if _is_dependency():
        return dict(copts = _AS_A_DEPENDENCY + copts, deps = deps)
    include = ["-include", "$(BINDIR)/tools/precompiled/%s.h" % header]
    return dict(
        copts = WARNINGS + copts + _if_precompiling(include),
        deps = deps + _if_precompiling(["//tools/precompiled:" + header]),
    )

def xl_library(name, copts = [], deps = [], **kwargs):
    """A library whose headers are included as `xla_like/PACKAGE/NAME.h`."""
    if native.package_name().split("/")[0] != "xla_like":
        kwargs.update(strip_include_prefix = "/", include_prefix = "xla_like")
    elif _is_dependency():
        kwargs.update(strip_include_prefix = "/")  # For `#include <xla_like/NAME.h>`.
    native.cc_library(name = name, linkstatic = True, **dict(kwargs, **_compilation(copts, deps)))

def xl_binary(name, copts = [], deps = [], **kwargs):
    native.cc_binary(name = name, **dict(kwargs, **_compilation(copts, deps)))

def xl_test(name, deps = [], copts = [], srcs = None, **kwargs):
    """A GoogleTest binary, built from `NAME.cc` unless `srcs` says otherwise."""
    kwargs.update(_compilation(copts, deps + ["@xla_like//core:test_support", "@gtest"], "test"))
    native.cc_test(name = name, srcs = [name + ".cc"] if srcs == None else srcs, **kwargs)
