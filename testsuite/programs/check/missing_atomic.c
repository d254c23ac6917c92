// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    int counts[50] = {0};
#pragma acc parallel loop
    for (int i = 0; i < 100; i++)
#pragma acc atomic
        counts[i % 50]++;
#pragma acc parallel loop
    for (int i = 0; i < 100; i++)
        counts[i % 50]++;
}

// fails: missing_atomic.c:14: data race: a thread reads element 0 of the mapped section of `counts`
// stderr: missing_atomic.c:14: block (0, 0, 0), thread (0, 0, 0) wrote it, and nothing orders the two
// stderr: mend: make the update `atomic`, or name the array in a `reduction` clause
// stderr: block (0, 0, 0), thread (50, 0, 0)
