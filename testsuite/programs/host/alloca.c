/* Dynamic stack memory: aligned, kept across further allocation, and given back by scopes and longjmp. */
#include <alloca.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include "check.h"

#define NOINLINE __attribute__((noinline))

static NOINLINE long opaque(long x) { return *(volatile long *)&x; }
static NOINLINE void fill(char *p, long n, int byte) { memset(p, byte, n); }
static NOINLINE long sum9(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    return a + b + c + d + e + f + g + 2 * h + 3 * i;
}

/* More values are live than there are registers, and some arguments come and go on the stack. */
static NOINLINE long crowded(long a, long b, long c, long d, long e, long f, long g, long h, double x)
{
    char fixed[40];
    _Alignas(128) char aligned[8];
    char *blocks[20];
    fill(fixed, sizeof fixed, 99);
    for (int i = 0; i < 20; i++) {
        blocks[i] = alloca(opaque(i * 997 + 1));
        CHECK((uintptr_t)blocks[i] % 16, 0);
        fill(blocks[i], i * 997 + 1, i);
        a += sum9(a & 1, b, c, d, e, f, g, h, i);
    }
    for (int i = 0; i < 20; i++)
        CHECK(blocks[i][0] + blocks[i][i * 997], 2 * i);
    CHECK(fixed[0] + fixed[39], 198);
    CHECK(opaque((long)aligned) % 128, 0);
    return a + b + c + d + e + f + g + h + (long)x;
}

/* Together these arrays are far larger than the stack. */
static NOINLINE long arrays_in_a_loop(int n)
{
    long total = 0;
    for (int i = 0; i < 5000; i++) {
        char outer[n];
        outer[0] = outer[n - 1] = 1;
        {
            _Alignas(64) char inner[i % 100 + 1];
            CHECK(opaque((long)inner) % 64, 0);
            fill(inner, sizeof inner, 2);
            if (i % 2)
                continue;
            total += inner[i % 100];
        }
        total += opaque(outer[0] + outer[n - 1]);
    }
    return total;
}

static jmp_buf back;
static NOINLINE void jump(void) { longjmp(back, 1); }

static NOINLINE int allocate_and_jump(int n)
{
    char before[n];
    volatile int rounds = 0;
    fill(before, n, 5);
    setjmp(back);
    if (++rounds < 1000) {
        fill(alloca(100000), 100000, 7);
        jump();
    }
    return before[0] + before[n - 1] + n;
}

static NOINLINE int variadic(int n, ...)
{
    va_list list;
    int values[n], total = 0;
    va_start(list, n);
    for (int i = 0; i < n; i++)
        values[i] = va_arg(list, int);
    va_end(list);
    while (n--)
        total = total * 2 + values[n];
    return total;
}

int main(void)
{
    CHECK(crowded(0, 2, 2, 2, 2, 2, 2, 3, 4.5), 958);
    CHECK(arrays_in_a_loop(opaque(50000)), 10000);
    CHECK(allocate_and_jump(opaque(300)), 310);
    CHECK(variadic(8, 1, 0, 1, 0, 0, 0, 1, 1), 197);
    return failures != 0;
}
