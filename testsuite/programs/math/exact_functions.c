// flags: -fopenacc -lm
// levels: 2
#include "measure.h"

/* The results must be the system's, to the bit. */
#define SAME(T, call) MEASURE(#call, T, call, (T)(call), 0, -100, 100, -9, 9)
#define EXACT(name, arguments) SAME(double, name arguments); SAME(float, name##f arguments)

#define INTEGER(y) (fabs(y) < 2000 ? (int)(y) : y < 0 ? -__INT_MAX__ - 1 : __INT_MAX__)
#define BOUNDED(x) (fabs(x) < 1e18 ? x : 0)

static void measure_all(void)
{
    EXACT(fmod, (x, y));
    EXACT(remainder, (x, y));
    EXACT(ldexp, (x, INTEGER(y * 120)));
    EXACT(scalbln, (x, INTEGER(y) * 30L));
    EXACT(logb, (x));
    EXACT(ilogb, (x));
    EXACT(nextafter, (x, y));
    EXACT(fdim, (x, y));
    EXACT(round, (x));
    EXACT(rint, (x));
    EXACT(lround, (BOUNDED(x)));
    EXACT(llrint, (BOUNDED(x)));
    SAME(double, ({ int q; double r = remquo(x, y, &q); r != r || y < 0 ? r : q % 8; }));
    SAME(float, ({ int q; float r = remquof(x, y, &q); r != r || x < 0 ? r : q % 8; }));
    SAME(double, ({ int e; double m = frexp(x, &e); y < 0 ? m : e; }));
    SAME(float, ({ int e; float m = frexpf(x, &e); y < 0 ? m : e; }));
    SAME(double, ({ double whole, part = modf(x, &whole); y < 0 ? whole : part; }));
    SAME(float, ({ float whole, part = modff(x, &whole); y < 0 ? whole : part; }));
    SAME(double, __fpclassify(x) + 8 * __fpclassifyf(y) + 64 * __isinf(x) + 256 * !__finitef(x) + 512 * !__signbit(x));
}
