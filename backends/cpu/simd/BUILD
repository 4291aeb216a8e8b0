load("//tools:defs.bzl", "xl_library", "xl_test")

package(default_visibility = ["//:backend_users"])

# Depend on this rather than on @highway. On x86 it compiles AVX-512, AVX2 and a portable baseline.
xl_library(
    name = "simd",
    srcs = ["narrow_float_arrays.cc"],
    hdrs = [
        "min_max-inl.h",
        "narrow_float-inl.h",
        "narrow_float_arrays.h",
    ],
    defines = ["HWY_DISABLED_TARGETS=HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128"],
    deps = [
        "//core:element_type",
        "@highway",
    ],
)

xl_library(
    name = "for_each_target",
    testonly = True,
    hdrs = ["for_each_target.h"],
    deps = [
        ":simd",
        "@gtest",
    ],
)

xl_test(
    name = "narrow_float_arrays_test",
    deps = [
        ":for_each_target",
        ":simd",
    ],
)
