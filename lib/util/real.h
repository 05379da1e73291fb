/* The little that we need of libm, which would add 400 KiB, a twentieth, to the daemon's resident memory. */
#pragma once

#include <math.h>

#include "lib/util/base.h"

/* Like fmax(): NAN, which stands for unknown, gives way to a number. */
static inline double larger(double a, double b)
{
    return isnan(a) || b > a ? b : a;
}

/* Like trunc(). From 2^52 on, every double is whole. */
static inline double whole_part(double number)
{
    return fabs(number) < 0x1p52 ? (double)(int64_t)number : number;
}

/* Like round(), for a number that is not negative. */
static inline double nearest(double number)
{
    return whole_part(number + 0.5);
}
