// flags: -fopenacc
// env: ACC_DEVICE_NUM=first
// fails: ACC_DEVICE_NUM is 'first', but must be a device number
#include <openacc.h>

int main(void)
{
    acc_init(acc_device_default);
}
