// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    int flags[64] = {0}, out[64] = {0};
#pragma omp target data map(alloc: flags)
    {
#pragma omp target update to(flags[:40])
#pragma omp target teams distribute parallel for
        for (int i = 0; i < 40; i++)
            if (flags[i] > 0 && i % 3)
                out[i] = 1;
#pragma omp target teams distribute parallel for
        for (int i = 0; i < 64; i++)
            if (flags[i] > 0 && i % 3)
                out[i] = 1;
    }
}

// fails: alloc_decides_a_branch.c:17: use of unwritten memory: nothing has written element 40 of the mapped section of `flags`
// stderr: mend: if the host has the value, map it with `copyin`, `copy`, `to` or `tofrom`, or `update` it
// stderr: block (0, 0, 0), thread (40, 0, 0)
