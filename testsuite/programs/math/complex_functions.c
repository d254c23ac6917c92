// flags: -fopenacc -lm
// levels: 2
// devices: offload
// On the host these are the system's functions.
#include "measure.h"

#include <complex.h>

/* Annex G leaves many signs open where a part of the argument is infinite or a NaN. */
#define SETTLED(part, z) ({ __auto_type z_ = (z); isfinite(x) && isfinite(y) ? part z_ : fabs(part z_); })

#define PART(name, part, bound)                                                                                    \
    MEASURE(#name " " #part, double, SETTLED(part, name(CMPLX(x, y))), SETTLED(part, name##l(CMPLXL(x, y))), bound, \
            -3, 3, -3, 3)
#define COMPLEX(name, bound) PART(name, __real__, bound); PART(name, __imag__, bound)

static void measure_all(void)
{
    COMPLEX(csqrt, 3);
    COMPLEX(clog, 3);
    COMPLEX(cexp, 5);
    COMPLEX(csinh, 5);
    COMPLEX(ccosh, 5);
    COMPLEX(ctanh, 8);
    COMPLEX(csin, 5);
    COMPLEX(ccos, 5);
    COMPLEX(ctan, 8);
    COMPLEX(casin, 6);
    COMPLEX(cacos, 6);
    COMPLEX(catan, 6);
    COMPLEX(casinh, 6);
    COMPLEX(cacosh, 6);
    COMPLEX(catanh, 6);
    COMPLEX(cproj, 0);
    MEASURE("cabs", double, cabs(CMPLX(x, y)), hypotl(x, y), 2, -3, 3, -3, 3);
    MEASURE("cargf", float, cargf(CMPLXF(x, y)), atan2l(y, x), 1, -3, 3, -3, 3);
    MEASURE("cexpf", float, SETTLED(__imag__, cexpf(CMPLXF(x, y))),
            SETTLED(__imag__, cexpl(CMPLXL(x, y))), 1, -3, 3, -3, 3);
#define MODERATE(x) (fabs(x) > 0.1 && fabs(x) < 2 ? x : 1)
    MEASURE("cpow", double, creal(cpow(CMPLX(MODERATE(x), MODERATE(y)), 1.5 + I / 4)),
            creall(cpowl(CMPLXL(MODERATE(x), MODERATE(y)), 1.5 + I / 4)), 8, -2, 2, -2, 2, .least_size = 4);
}
