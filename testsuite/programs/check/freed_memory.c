// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=0
// The mended form runs first, and must be silent.
#include <openacc.h>

int main(void)
{
    static int a[8];
#pragma acc enter data copyin(a)
    int *copy = acc_deviceptr(a);
#pragma acc serial deviceptr(copy)
    copy[1] = 1;
    acc_delete(a, sizeof a);
#pragma acc serial deviceptr(copy)
    copy[1] = 2;
}

// fails: freed_memory.c:16: illegal write of 4 bytes at
// stderr: the address is freed memory: it was the mapped section of `a`
// stderr: block (0, 0, 0), thread (0, 0, 0)
