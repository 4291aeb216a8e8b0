workspace(name = "xla_like")

load("//third_party:workspace.bzl", "bazel_builtin_stand_ins", "xla_like_dependencies")

bazel_builtin_stand_ins()

xla_like_dependencies(static = True)
