/* Measures math functions in a parallel loop against the system's long double ones, in units in the last place (ulp).
   Each is tried on all pairs of special values, whose signs and kinds must be exact, and on seeded random arguments.

   With an argument, the program tries that many and prints the largest errors: the table in docs/math.md. */
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

static const double specials[] = {
    0, INFINITY, NAN, 1, 2, 3, 0.5, 1.5, 2.5, 10, 0.49999999999999994, 1 - DBL_EPSILON / 2, 1 + DBL_EPSILON,
    1 - FLT_EPSILON / 2, 1 + FLT_EPSILON, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, FLT_MAX, FLT_MIN, FLT_TRUE_MIN, 0x1p52 + 1,
    0x1p23 + 1, 1e300, 709.78, 710.4, 745.1, 88.72, 89.4, 103.9, 171.6, 1023.5, 1074,
};
enum { SIGNED_SPECIALS = 2 * sizeof specials / sizeof *specials, PAIRS = SIGNED_SPECIALS * SIGNED_SPECIALS };

static int count = PAIRS + 6000, prints_table, failures;
static unsigned long seed = 1;

static double uniform(double low, double high)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return low + (high - low) * (seed >> 11) * 0x1p-53;
}

/* The special values, then by turns: within the range, near its lower end or zero, and of any size. */
static double argument(int index, int is_second, int is_float, double low, double high)
{
    if (index < PAIRS) {
        int which = is_second ? index / SIGNED_SPECIALS : index % SIGNED_SPECIALS;
        return which % 2 ? -specials[which / 2] : specials[which / 2];
    }
    double origin = low < 0 && high > 0 ? 0 : low;
    if (index % 4 == 3)
        return ldexp(uniform(-2, 2), is_float ? uniform(-150, 128) : uniform(-1075, 1024));
    return origin + ldexp(uniform(low, high) - origin, index % 4 == 2 ? -uniform(0, 24) : 0);
}

/* Below `least_size`, the error is taken in that number's ulp. */
static double error_in_ulp(double got, long double exact, int is_float, double least_size)
{
    double rounded = is_float ? (float)exact : (double)exact;
    if (isnan(got) || isnan(rounded))
        return isnan(got) && isnan(rounded) ? 0 : INFINITY;
    if (!least_size && !signbit(got) != !signbit(rounded))
        return INFINITY;
    if (isinf(got) || isinf(rounded) || (exact == 0 && !least_size))
        return got == rounded ? 0 : INFINITY;
    int exponent = ilogbl(fmaxl(fmaxl(fabsl(exact), least_size), is_float ? FLT_MIN : DBL_MIN));
    return ldexpl(fabsl(got - exact), (is_float ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - exponent);
}

struct range {
    double x_low, x_high, y_low, y_high, least_size;
};

static void judge(const char *name, double bound, double error, double x, double y, double got)
{
    failures += error > bound;
    if (error > bound || prints_table)
        printf("%s: %.2f ulp at x = %a, y = %a, giving %a%s\n", name, error, x, y, got, error > bound ? " FAILED" : "");
}

/* `call` and `exact` are expressions in x and y. */
#define MEASURE(name, T, call, exact, bound, ...)                                                       \
    do {                                                                                                \
        struct range range = {__VA_ARGS__};                                                             \
        int n = count, worst = 0, is_float = sizeof(T) == sizeof(float);                                \
        T *xs = malloc(3 * n * sizeof(T)), *ys = xs + n, *got = ys + n;                                 \
        for (int i = 0; i < n; i++) {                                                                   \
            xs[i] = argument(i, 0, is_float, range.x_low, range.x_high);                                \
            ys[i] = argument(i, 1, is_float, range.y_low, range.y_high);                                \
        }                                                                                               \
        _Pragma("acc parallel loop copyin(xs[:n], ys[:n]) copyout(got[:n])")                            \
        for (int i = 0; i < n; i++) {                                                                   \
            T x = xs[i], y = ys[i];                                                                     \
            got[i] = call;                                                                              \
        }                                                                                               \
        double largest = 0;                                                                             \
        for (int i = 0; i < n; i++) {                                                                   \
            T x = xs[i], y = ys[i];                                                                     \
            double error = error_in_ulp(got[i], exact, is_float, range.least_size);                     \
            if (error > largest)                                                                        \
                largest = error, worst = i;                                                             \
        }                                                                                               \
        judge(name, bound, largest, xs[worst], ys[worst], got[worst]);                                  \
        free(xs);                                                                                       \
    } while (0)

/* A function in double and in float. */
#define BOTH(name, arguments, ...)                                          \
    MEASURE(#name, double, name arguments, name##l arguments, __VA_ARGS__); \
    MEASURE(#name "f", float, name##f arguments, name##l arguments, __VA_ARGS__)

static void measure_all(void);

/* On the host, the program then runs itself with narrower lanes. The scalar version has no fused multiply-add. */
int main(int argc, char **argv)
{
    if (argc > 1)
        count = PAIRS + atoi(argv[1]), prints_table = 1;
    measure_all();
    if (argc == 1 && acc_get_device_type() == acc_device_host && !getenv("FERRY_SIMD")) {
        setenv("PROGRAM", argv[0], 1);
        failures += system("FERRY_SIMD=avx2 \"$PROGRAM\" && FERRY_SIMD=scalar \"$PROGRAM\"") != 0;
    }
    return failures != 0;
}
