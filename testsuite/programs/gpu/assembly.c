// flags: -fopenacc
// Inline PTX runs on the device, where the host's assembly on the other branch is dropped.
#include <openacc.h>
#include "check.h"

static _Thread_local int host_only = 2;

#pragma acc routine seq
static int twice(short value)
{
    int result = value;
    if (acc_on_device(acc_device_host)) {
        __asm__("imull %1, %0" : "+r"(result) : "r"(host_only));
    } else {
        __asm__("mad.wide.s16 %0, %1, %2, %0;" : "+r"(result) : "h"(value), "n"(1));
    }
    __asm__ volatile("" : "+r"(result) :: "memory");
    return result;
}

int main(void)
{
    int out[40];
#pragma acc parallel loop copyout(out)
    for (int i = 0; i < 40; i++)
        out[i] = twice(i - 20);
    for (int i = 0; i < 40; i++)
        CHECK(out[i], 2 * (i - 20));
    return failures != 0;
}
