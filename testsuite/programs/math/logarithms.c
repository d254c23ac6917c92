// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

static void measure_all(void)
{
    BOTH(log, (x), 2, 0, 4);
    BOTH(log2, (x), 2, 0, 4);
    BOTH(log10, (x), 2, 0, 4);
    BOTH(log1p, (x), 2, -1, 3);
    BOTH(asinh, (x), 2, -3, 3);
    BOTH(acosh, (x), 2, 1, 4);
    BOTH(atanh, (x), 2, -1, 1);
}
