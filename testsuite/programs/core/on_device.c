// flags: -fopenacc
// acc_on_device answers for the side that runs it: folded for a constant
// argument, computed for a variable one, and a real function behind a pointer.
#include <openacc.h>
#include "check.h"

int main(void)
{
    int remote = acc_get_device_type() != acc_device_host;
    int (*volatile by_pointer)(acc_device_t) = acc_on_device;
    CHECK(acc_on_device(acc_device_host), 1);
    CHECK(acc_on_device(acc_device_none), 1);
    CHECK(acc_on_device(acc_device_not_host), 0);
    CHECK(by_pointer(acc_device_host), 1);
    CHECK(by_pointer(acc_device_nvidia), 0);

    acc_device_t asked[3] = {acc_device_host, acc_device_not_host, acc_device_nvidia};
    int constant[3], variable[3], called[3];
#pragma acc serial copyin(asked) copyout(constant, variable, called)
    {
        int (*volatile on_this_side)(acc_device_t) = acc_on_device;
        constant[0] = acc_on_device(acc_device_host);
        constant[1] = acc_on_device(acc_device_not_host);
        constant[2] = acc_on_device(acc_device_nvidia);
        for (int i = 0; i < 3; i++) {
            variable[i] = acc_on_device(asked[i]);
            called[i] = on_this_side(asked[i]);
        }
    }
    for (int i = 0; i < 3; i++) {
        int expected = i == 0 ? !remote : remote;
        CHECK(constant[i], expected);
        CHECK(variable[i], expected);
        CHECK(called[i], expected);
    }
    return failures != 0;
}
