load("//third_party:workspace.bzl", "ABSEIL_MODULES")
load(":defs.bzl", "component", "packages")

exports_files(["main.py"])

filegroup(
    name = "scripts",
    srcs = glob([
        "*.py",
        "templates/*",
    ]),
)

FFTW = "//backends/cpu/kernels:fftw"

WITHOUT_FFTW = "//backends/cpu/kernels:without_fftw"

# A backend shares a library with code that its users call, so no linker drops its registration.
component(
    name = "communicator",
    api = [
        "//xla_like:communicator",
        "//xla_like:version",
    ],
)

component(
    name = "client",
    above = ":communicator",
    api = [
        "//hlo/proto",
        "//xla_like:client",
        "//xla_like:fft",
    ],
    without = select({
        WITHOUT_FFTW: [],
        "//conditions:default": [FFTW],
    }),
)

component(
    name = "simulation",
    above = ":client",
    api = ["//xla_like:simulation"],
)

component(
    name = "fftw",
    above = ":client",
    deps = [FFTW],
)

# Static, as GoogleTest is: a test must hold only one copy of that.
component(
    name = "testing",
    testonly = True,
    above = ":client",
    api = ["//xla_like:testing"],
    static = True,
)

packages(
    name = "packages",
    testonly = True,
    abseil = ABSEIL_MODULES,
    command = "//xla_like",
    command_code = "//xla_like/cli:main",
    components = [
        ":client",
        ":communicator",
        ":simulation",
        ":testing",
    ] + select({
        WITHOUT_FFTW: [],
        "//conditions:default": [":fftw"],
    }),
    documents = [
        "//:manual",
        "//examples:files",
    ],
    visibility = ["//tests:__subpackages__"],
)
