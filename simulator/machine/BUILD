load("//tools:defs.bzl", "UNOPTIMISED", "xl_library", "xl_test")

package(default_visibility = [
    "//:top_layers",
    "//simulator:__subpackages__",
])

genrule(
    name = "machine_sources",
    srcs = ["machine.proto"],
    outs = [
        "machine.pb.cc",
        "machine.pb.h",
    ],
    cmd = "protoc -I $$(dirname $<) --cpp_out=$(RULEDIR) $<",
)

genrule(
    name = "built_in_texts",
    srcs = glob(["built_in/*.textproto"]),
    outs = ["built_in.inc"],
    cmd = """for file in $(SRCS); do
      printf '{"%s", R"text(' $$(basename $$file .textproto); cat $$file; echo ')text"},'
    done > $@""",
)

xl_library(
    name = "machine",
    srcs = [
        "machine.cc",
        "machine.pb.cc",
        "machine_checks.cc",
        "topology.cc",
    ],
    hdrs = [
        "built_in.inc",
        "machine.h",
        "machine.pb.h",
        "topology.h",
    ],
    copts = UNOPTIMISED,
    deps = [
        "//core/schedules",
        "//hlo:ir",
        "@protobuf",
    ],
)

xl_test(
    name = "machine_test",
    deps = [":machine"],
)
