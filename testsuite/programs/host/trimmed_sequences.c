/* Conversions and divisions lose Cranelift's checks, and nothing else, also when a jump follows them. */
#include <setjmp.h>
#include <signal.h>
#include "check.h"

static volatile int eleven = 11, zero;
static sigjmp_buf caught;

static void on_signal(int number) { siglongjmp(caught, number); }
static __attribute__((noinline)) int other(void) { return eleven; }

__attribute__((noinline)) long choose(int tag, int *p, double *d, float *f)
{
    long result;
    switch (tag) {
    case 0 ... 3: result = *p; break;
    case 4: result = (long)*f; break;
    case 5: result = 100L % *p; break;
    case 6: result = 100L / *p; break;
    case 7: result = (unsigned long)*d; break;
    case 8: result = (long)*d; break;
    default: result = other();
    }
    return result * 3;
}

int main(void)
{
    static const int expected[] = {7, 7, 7, 7, -4, 2, 14, 9, 9, 11};
    for (int tag = 0; tag < 10; tag++)
        CHECK(choose(tag, &(int){7}, &(double){9.9}, &(float){-4.5}), 3 * expected[tag]);

    signal(SIGFPE, on_signal);
    if (sigsetjmp(caught, 1) == 0)
        CHECK(eleven / zero, 0.5);
    return failures != 0;
}
