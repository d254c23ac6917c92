// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
#include <openacc.h>

/* Copies of padding, of unwritten members and of a bit-field's neighbours are no mistakes. */
struct particle {
    char kind;
    double mass, charge;
    unsigned alive : 1, age : 7;
};

int main(void)
{
    struct particle a[64], b[64], c[64];
    double sum = 0;
#pragma acc data create(a, b, c)
    {
#pragma acc parallel loop
        for (int i = 0; i < 64; i++)
            a[i].kind = 1, a[i].mass = i, a[i].alive = 1;
#pragma acc parallel loop
        for (int i = 0; i < 64; i++)
            b[i] = a[63 - i];
        acc_memcpy_device(acc_deviceptr(c), acc_deviceptr(b), sizeof c);
#pragma acc parallel loop reduction(+: sum)
        for (int i = 0; i < 64; i++)
            sum += c[i].alive ? c[i].mass * c[i].kind : 0;
#pragma acc parallel loop reduction(+: sum)
        for (int i = 0; i < 64; i++)
            sum += c[i].charge;
    }
}

// fails: unwritten_through_copies.c:32: use of unwritten memory: nothing has written element 0 of the mapped section of `c`
// stderr: mend: if the host has the value, map it with `copyin`, `copy`, `to` or `tofrom`, or `update` it
// stderr: block (0, 0, 0), thread (0, 0, 0)
