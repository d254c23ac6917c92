// An exit handler that runs after the driver's may give data back, and is told why it cannot copy any.
#include <openacc.h>
#include <stdlib.h>

static int data[100], copies;

static void tidy(void)
{
#pragma acc update self(data) if (copies)
#pragma acc exit data delete(data)
#pragma acc wait
    acc_shutdown(acc_device_nvidia);
}

int main(int argc, char **argv)
{
    copies = argc > 1;
    atexit(tidy);
#pragma acc enter data create(data)
#pragma acc parallel loop async
    for (int i = 0; i < 100; i++)
        data[i] = i;
}
