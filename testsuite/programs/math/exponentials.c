// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

static void measure_all(void)
{
    BOTH(exp, (x), 2, -20, 20);
    BOTH(exp2, (x), 2, -160, 160);
    BOTH(exp10, (x), 2, -50, 50);
    BOTH(expm1, (x), 2, -4, 45);
    BOTH(sinh, (x), 2, -25, 25);
    BOTH(cosh, (x), 2, -25, 25);
    BOTH(tanh, (x), 2, -4, 4);
    BOTH(tanh, (x), 2, 8, 20);
    MEASURE("exp, to its limits", double, exp(x), expl(x), 2, -750, 715);
    MEASURE("expf, to its limits", float, expf(x), expl(x), 2, -110, 90);
}
