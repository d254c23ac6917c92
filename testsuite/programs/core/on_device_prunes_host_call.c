// flags: -fopenacc
// A call guarded by acc_on_device(acc_device_host) needs no device definition.
#include <openacc.h>
#include <unistd.h>
#include "check.h"

#pragma acc routine(getpid) seq

int main(void)
{
    int pid = 0;
#pragma acc serial copy(pid)
    if (acc_on_device(acc_device_host))
        pid = getpid();
    else
        pid = -1;
    CHECK(pid, acc_get_device_type() == acc_device_host ? getpid() : -1);
    return failures != 0;
}
