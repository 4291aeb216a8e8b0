sh_test(
    name = "run_test",
    srcs = ["run_test.sh"],
    data = ["run"],
)
