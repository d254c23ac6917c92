// flags: -fopenacc
int jumps(int n)
{
#pragma acc kernels
    return 1; // error: jumps out of
    while (n) {
#pragma acc serial
        continue; // error: jumps out of
    }
#pragma acc parallel
    goto out; // error: jumps out of
out:
    goto in; // error: jumps into
#pragma acc data copy(n)
    {
    in:
        n++;
    }
    return 0;
}
