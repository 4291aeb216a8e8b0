#include "xla_like/testing/conformance.h"

XL_CONFORMANCE_SUITE(Shm, {.backend = "shm"});
