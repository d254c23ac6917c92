// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

/* The numbers closest to multiples of pi/2, where most bits cancel. */
#define AT_QUARTER(x) (nearbyint(x) * M_PI_2)
#define CLOSEST(x) (x < 0 ? 14461176.67027838 : 0x1.6ac5b262ca1ffp+849)

static void measure_all(void)
{
    BOTH(sin, (x), 2, -20, 20);
    BOTH(cos, (x), 2, -20, 20);
    BOTH(tan, (x), 2, -20, 20);
    BOTH(sin, (x), 2, -1e8, 1e8);
    MEASURE("tan, at quarter turns", double, tan(AT_QUARTER(x)), tanl(AT_QUARTER(x)), 2, 0, 5e7);
    MEASURE("tanf, at quarter turns", float, tanf(AT_QUARTER(x)), tanl((float)AT_QUARTER(x)), 2, 0, 5e7);
    /* Two doubles that lie within 2^-59 of an odd multiple, one for each way of reducing. */
    MEASURE("cos, at its worst", double, cos(CLOSEST(x)), cosl(CLOSEST(x)), 2, -1, 1);
    MEASURE("sincos", double, ({ double s, c; sincos(x, &s, &c); y < 0 ? s : c; }),
            y < 0 ? sinl(x) : cosl(x), 2, -9, 9, -1, 1);
    MEASURE("sincosf", float, ({ float s, c; sincosf(x, &s, &c); y < 0 ? s : c; }),
            y < 0 ? sinl(x) : cosl(x), 2, -9, 9, -1, 1);
    BOTH(asin, (x), 2, -1, 1);
    BOTH(acos, (x), 2, -1, 1);
    BOTH(atan, (x), 2, -3, 3);
    BOTH(atan2, (x, y), 2, -3, 3, -3, 3);
}
