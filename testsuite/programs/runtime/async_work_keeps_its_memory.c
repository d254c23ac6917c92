// flags: -fopenacc
// Queued regions chain through host memory, keep their private copies, and outlive the data region round them.
#include "check.h"

int main(void)
{
    int total = 0, steps[64] = {0}, weights[2], input[64], output[64], other[64] = {0};
    for (int round = 1; round <= 50; round++) {
        weights[0] = round;
#pragma acc parallel loop async(1) copy(steps) firstprivate(weights) reduction(+: total)
        for (int i = 0; i < 64; i++)
            total += steps[i] += weights[0];
    }
#pragma acc wait(1)
    CHECK(steps[63], 50 * 51 / 2);
    CHECK(total, 64 * (50 * 51 * 52 / 6));

    for (int i = 0; i < 64; i++)
        input[i] = i;
#pragma acc data copyin(input)
#pragma acc parallel loop async(2) copyout(output)
    for (int i = 0; i < 64; i++)
        output[i] = input[i];
#pragma acc enter data copyin(other)
#pragma acc update device(other)
#pragma acc wait
    CHECK(output[40], 40);
    return failures != 0;
}
