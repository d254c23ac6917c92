// flags: -fopenmp
// Aggregates by value, variadics, recursion, function pointers, dynamic stack memory and unaligned data.
#include <complex.h>
#include <stdarg.h>
#include "check.h"

#define NOINLINE __attribute__((noinline))

struct big { char tag; double values[9]; };
struct __attribute__((packed)) packed { char pad; double value; short small; long wide; };

#pragma omp declare target
static const char *const names[] = {"zero", "one"};

NOINLINE struct big doubled(struct big copy)
{
    for (int i = 0; i < 9; i++)
        copy.values[i] *= 2;
    return copy;
}

NOINLINE double total(const char *kinds, ...)
{
    va_list list;
    va_start(list, kinds);
    double sum = 0;
    for (; *kinds; kinds++)
        sum += *kinds == 'i'   ? va_arg(list, int)
               : *kinds == 'd' ? va_arg(list, double)
               : *kinds == 'w' ? (double)(va_arg(list, __int128) >> 64)
                               : va_arg(list, struct big).values[8];
    va_end(list);
    return sum;
}

NOINLINE int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
NOINLINE signed char negated(signed char value) { return -value; }
NOINLINE void bump(struct packed *packed) { packed->value += 1, packed->small -= 1, packed->wide <<= 33; }
NOINLINE double complex quotient(double complex a, double complex b) { return a * a / b; }

NOINLINE int triangle(int n)
{
    int sum = 0;
    for (int size = 1; size <= n; size++) {
        volatile int row[size];
        for (int i = 0; i < size; i++)
            row[i] = 1;
        for (int i = 0; i < size; i++)
            sum += row[i];
    }
    return sum;
}

int (*const table[])(int) = {fibonacci, triangle};
#pragma omp end declare target

int main(void)
{
    double out[4][9];
#pragma omp target parallel for map(from: out)
    for (int t = 0; t < 4; t++) {
        struct big big = {'b', {[0] = t, [8] = 5}}, twice = doubled(big);
        struct packed packed = {0, 0.5, -7, t};
        bump(&packed);
        out[t][0] = big.values[0] + twice.values[0];
        out[t][1] = total("idwbi", -3, 0.5, (__int128)t << 64, twice, (char)1);
        out[t][2] = table[t % 2](10);
        out[t][3] = negated(t - 100) + negated(100);
        out[t][4] = packed.value + packed.small;
        out[t][5] = packed.wide;
        out[t][6] = names[t % 2][1];
        out[t][7] = cimag(quotient(2 + 2 * I, t + 1));
        int (*volatile unprototyped)() = fibonacci;
        out[t][8] = unprototyped(t + 5);
    }
    for (int t = 0; t < 4; t++) {
        CHECK(out[t][0], 3 * t);
        CHECK(out[t][1], 8.5 + t);
        CHECK(out[t][2], 55);
        CHECK(out[t][3], -t);
        CHECK(out[t][4], -6.5);
        CHECK(out[t][5], (long)t << 33);
        CHECK(out[t][6], t % 2 ? 'n' : 'e');
        CHECK(out[t][7], 8.0 / (t + 1));
        CHECK(out[t][8], fibonacci(t + 5));
    }
    return failures != 0;
}
