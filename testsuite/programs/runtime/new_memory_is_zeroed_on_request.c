// flags: -fopenacc
// devices: offload
// The zero modifier clears what it allocates, and leaves present data alone.
#include "check.h"

int main(void)
{
    int fresh[8] = {1, 1, 1}, kept[8] = {1, 1, 1};
#pragma acc data copy(kept)
#pragma acc parallel loop copyout(zero: fresh, kept)
    for (int i = 0; i < 8; i++)
        fresh[i] += i, kept[i] += i;
    CHECK(fresh[2], 2);
    CHECK(kept[2], 3);
    return failures != 0;
}
