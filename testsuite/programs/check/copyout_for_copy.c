// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    int counts[8] = {0};
#pragma acc parallel loop copy(counts)
    for (int i = 0; i < 100; i++)
#pragma acc atomic
        counts[i % 8]++;
#pragma acc parallel loop copyout(counts)
    for (int i = 0; i < 100; i++)
#pragma acc atomic
        counts[i % 8]++;
}

// fails: copyout_for_copy.c:15: use of unwritten memory: nothing has written element 0 of the mapped section of `counts`
// stderr: mend: if the host has the value, map it with `copyin`, `copy`, `to` or `tofrom`, or `update` it
// stderr: block (0, 0, 0), thread (0, 0, 0)
