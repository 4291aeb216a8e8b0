filegroup(
    name = "package_lists",
    srcs = glob(["*packages.txt"]),
    visibility = ["//tests/docs:__pkg__"],
)
