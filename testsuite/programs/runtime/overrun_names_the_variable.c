// flags: -fopenacc
// devices: sim
// fails: overrun_names_the_variable.c:12: illegal write of 8 bytes
// stderr: 1 element past the mapped section of `a`
// The fault of a queued kernel is reported even if nothing waits for it.
int main(void)
{
    static double all[200];
    double *a = all;
#pragma acc parallel loop copyin(a[10:100]) async
    for (int i = 10; i <= 110; i++)
        a[i] = i;
}
