# Bazel cannot run inside a test, so `./dev test-bazel` runs bazel/check.sh.

[sh_test(
    name = name,
    srcs = [name + ".sh"],
    args = select({
        "//backends/cpu/kernels:without_fftw": ["without_fftw"],
        "//conditions:default": ["with_fftw"],
    }),
    data = [
        "CMakeLists.txt",
        "plugin.cc",
        "support.sh",
        "//tools/package:packages",
    ],
    tags = ["packages"],
) for name in [
    "deb_test",
    "tarball_test",
]]
