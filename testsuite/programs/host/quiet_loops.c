/* Floats that cross the borders of loops, by several exits and with calls on both sides. */
#include "check.h"

static volatile int calls;
static __attribute__((noinline)) double opaque(double x) { return calls++, x; }

static __attribute__((noinline)) double walk(const double *a, int n, double limit, int mode)
{
    double scale = opaque(2), sum = opaque(1);
    float last = 0;
    int i = 0;
    switch (mode) {
    case 7: return opaque(scale);
    case 1: sum += 10;
    default: break;
    }
    for (; i < n; i++) {
        last = a[i] * scale;
        if (last < 0)
            return opaque(0) + sum + last;
        sum += last;
        if (sum > limit)
            break;
    }
    for (; i < n; i++)
        sum = a[i] > last ? sum + scale : sum - last;
    return opaque(0) + sum + last + scale;
}

int main(void)
{
    double a[] = {1, 2, 3, 9, -4};
    CHECK(walk(a, 0, 100, 0), 3);
    CHECK(walk(a, 3, 100, 1), 31);
    CHECK(walk(a, 5, 100, 0), 23);
    CHECK(walk(a, 5, 6, 0), 3);
    CHECK(walk(a, 5, 6, 7), 2);
    return failures != 0;
}
