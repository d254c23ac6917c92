/* More cases than one jump table takes, and more ways into the join than one block takes. */
#include "check.h"

static __attribute__((noinline)) long mix(long x)
{
    static volatile long one = 1;
    return x * one;
}

#define C1(n) case 2 * (n): x = mix(x + (n)); break;
#define C6(n) C1(n) C1(n + 1) C1(n + 2) C1(n + 3) C1(n + 4) C1(n + 5)
#define C36(n) C6(n) C6(n + 6) C6(n + 12) C6(n + 18) C6(n + 24) C6(n + 30)
#define C216(n) C36(n) C36(n + 36) C36(n + 72) C36(n + 108) C36(n + 144) C36(n + 180)

static __attribute__((noinline)) long pick(int which, long x)
{
    switch (which) { C216(0) C216(216) C216(432) C216(648) C216(864) C216(1080) }
    return x * 3;
}

int main(void)
{
    for (int i = -3; i < 2600; i++)
        CHECK(pick(i, mix(5)), 3 * (i >= 0 && i < 2 * 1296 && i % 2 == 0 ? 5 + i / 2 : 5));
    return failures != 0;
}
