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

def xl_library(name, copts = [], **kwargs):
    """A library whose headers are included as `xla_like/PACKAGE/NAME.h`."""
    if native.package_name().split("/")[0] != "xla_like":
        kwargs.update(strip_include_prefix = "/", include_prefix = "xla_like")
    native.cc_library(name = name, copts = WARNINGS + copts, linkstatic = True, **kwargs)

def xl_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = WARNINGS + copts, **kwargs)

def xl_test(name, deps = [], copts = [], srcs = None, **kwargs):
    """A GoogleTest binary, built from `NAME.cc` unless `srcs` says otherwise."""
    native.cc_test(
        name = name,
        srcs = [name + ".cc"] if srcs == None else srcs,
        copts = WARNINGS + copts,
        deps = deps + ["@xla_like//core:test_support", "@gtest"],
        **kwargs
    )
