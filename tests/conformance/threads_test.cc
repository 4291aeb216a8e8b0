#include "xla_like/testing/conformance.h"

XL_CONFORMANCE_SUITE(Threads, {.backend = "threads"});
