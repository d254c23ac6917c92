// Large variables in blocks that do not overlap share their storage; those that live together never do.
#include "check.h"
#include <string.h>

static __attribute__((noinline)) int fill(char *bytes, int value, size_t size)
{
    memset(bytes, value, size);
    return bytes[size - 1];
}

#define BLOCK(value) { char big[3 << 20]; sum += fill(big, value, sizeof big); }

int main(void)
{
    int sum = 0;
    BLOCK(1) BLOCK(2) BLOCK(3) BLOCK(4) BLOCK(5) BLOCK(6)
    CHECK(sum, 21);
    {
        char *earlier = 0;
    again:
        {
            char inner[2000];
            fill(inner, 9, sizeof inner);
        }
        if (earlier)
            CHECK(earlier[5], 7);
        char later[2000];
        fill(later, 7, sizeof later);
        if (!earlier) {
            earlier = later;
            goto again;
        }
    }

    const int three = 3, huge = 1 << 28;
    static int fixed[three];
    int listed[three] = {1, 2, 3};
    CHECK(sizeof fixed + listed[2], 15);
    if (sum == 0) {
        char never[huge];
        fill(never, 0, sizeof never);
    }
    return failures != 0;
}
