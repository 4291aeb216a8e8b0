filegroup(
    name = "modules",
    srcs = glob(["*.hlo"]),
    visibility = ["//tests:__pkg__"],
)
