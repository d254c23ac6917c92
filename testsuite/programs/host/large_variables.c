/* Static arrays beyond the reach of 32-bit offsets need no -mcmodel. Only the pages touched take memory. */
#include "check.h"

static char first[1200L << 20], second[1200L << 20];
char third[1200L << 20];
static volatile int small;

int main(void)
{
    first[sizeof first - 1 - small] = 1;
    second[sizeof second - 1 - small] = 2;
    third[small] = 3;
    CHECK(first[sizeof first - 1] + second[sizeof second - 1] + third[0], 6);
    return failures != 0;
}
