// flags: -fopenacc
// env: FERRY_SIM_DEVICES=2
// devices: offload
// Each device has its own map and variables, and loses both when it is shut down.
#include <openacc.h>
#include "check.h"

int counter = 10;
#pragma acc declare create(counter)

static int count(void)
{
    int seen;
#pragma acc serial copyout(seen)
    seen = ++counter;
    return seen;
}

int main(void)
{
    int data[4] = {0};
    for (int round = 0; round < 3; round++) {
        for (int device = 0; device < acc_get_num_devices(acc_device_nvidia); device++) {
            acc_set_device_num(device, acc_device_nvidia);
            CHECK(acc_is_present(data, sizeof data), 0);
#pragma acc enter data copyin(data) async
            CHECK(count(), 11);
            CHECK(count(), 12);
        }
        acc_shutdown(acc_device_nvidia);
    }
    acc_set_device_type(acc_device_host);
    CHECK(count(), 11);
    CHECK(counter, 11);
    return failures != 0;
}
