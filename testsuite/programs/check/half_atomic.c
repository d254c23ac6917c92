// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    int count = 0, seen[64];
#pragma omp target parallel num_threads(64) map(tofrom: count)
    {
#pragma omp atomic
        count++;
#pragma omp barrier
#pragma omp for
        for (int i = 0; i < 64; i++)
            seen[i] = count;
    }
#pragma omp target parallel num_threads(64) map(tofrom: count)
    {
#pragma omp atomic
        count++;
#pragma omp for
        for (int i = 0; i < 64; i++)
            seen[i] = count;
    }
}

// fails: half_atomic.c:23: data race: a thread reads `count`
// stderr: half_atomic.c:20: block (0, 0, 0), thread (31, 0, 0) wrote it, and nothing orders the two
// stderr: mend: one access is atomic; make the other `atomic` too, or put it after a barrier
// stderr: block (0, 0, 0), thread (0, 0, 0)
