// flags: -fopenacc
// stderr(offload): a child process cannot use the GPU that its parent started
// A child that leaves the GPU alone ends normally, one that uses it is told why it cannot, and the parent goes on.
#include <openacc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include "check.h"

static int twice(int value)
{
#pragma acc serial copy(value)
    value *= 2;
    return value;
}

static int status_of_child(int offloads)
{
    int status;
    if (fork() == 0)
        exit(offloads ? twice(10) : 0);
    wait(&status);
    return WEXITSTATUS(status);
}

int main(void)
{
    CHECK(twice(1), 2);
    CHECK(status_of_child(0), 0);
    CHECK(status_of_child(1), acc_get_device_type() == acc_device_host ? 20 : 1);
    CHECK(twice(2), 4);
    return failures != 0;
}
