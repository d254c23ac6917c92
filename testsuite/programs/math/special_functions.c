// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

static void measure_all(void)
{
    BOTH(erf, (x), 2, -4, 4);
    BOTH(erfc, (x), 6, -3, 28);
    BOTH(tgamma, (x), 4, -8, 8);
    BOTH(tgamma, (x), 4, -190, 175);
    MEASURE("lgamma, above 0", double, lgamma(fabs(x)), lgammal(fabs(x)), 8, 0, 12);
    MEASURE("lgammaf, above 0", float, lgammaf(fabsf(x)), lgammal(fabsf(x)), 8, 0, 12);
    /* It has zeros between the negative integers. */
    BOTH(lgamma, (x), 8, -20, 0, .least_size = 16);
    MEASURE("the sign from lgamma_r", double, ({ int sign; lgamma_r(x, &sign); sign; }),
            ({ int sign; lgammal_r(x, &sign); sign; }), 0, -9, 9);
}
