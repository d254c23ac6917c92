// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

static void measure_all(void)
{
    BOTH(pow, (x, y), 2, 0, 4, -60, 60);
    MEASURE("pow, near overflow", double, pow(x, y), powl(x, y), 2, 1.3, 1.5, -2100, 2100);
    MEASURE("powf, near overflow", float, powf(x, y), powl(x, y), 2, 1.3, 1.5, -260, 260);
    MEASURE("pow, integer powers", double, pow(x, trunc(y)), powl(x, trunc(y)), 2, -9, 9, -50, 50);
    BOTH(sqrt, (x), 0.501, 0, 4);
    BOTH(cbrt, (x), 2, -16, 16);
    BOTH(hypot, (x, y), 2, -4, 4, -4, 4);
}
