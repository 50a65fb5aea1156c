/* cmocka, with the headers that it needs in front of it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* First, because cmocka's fail() macro would swallow our function's declaration. */
#include "common/base/error.h"

#include <cmocka.h>

/* cmocka's assert_float_equal() accepts NaN and infinity, so it is withdrawn. assert_near() rejects both. */
#undef assert_float_equal
#define assert_near(actual, expected, tolerance)                                                             \
    do {                                                                                                     \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);                         \
        if (!(actual_ >= expected_ - tolerance_ && actual_ <= expected_ + tolerance_))                       \
            fail_msg("%s is %.9g, expected %.9g within %g", #actual, actual_, expected_, tolerance_);        \
    } while (0)
