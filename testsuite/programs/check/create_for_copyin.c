// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    double a[100] = {0}, b[100];
#pragma acc parallel loop copyin(a) copyout(b)
    for (int i = 0; i < 100; i++)
        b[i] = 2 * a[i];
#pragma acc parallel loop create(a) copyout(b)
    for (int i = 0; i < 100; i++)
        b[i] = 2 * a[i];
}

// fails: create_for_copyin.c:13: use of unwritten memory: nothing has written element 0 of the mapped section of `a`
// stderr: mend: if the host has the value, map it with `copyin`, `copy`, `to` or `tofrom`, or `update` it
// stderr: block (0, 0, 0), thread (0, 0, 0)
