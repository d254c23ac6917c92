// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    int a[64], b[64];
    for (int i = 0; i < 64; i++)
        a[i] = i;
#pragma omp target map(to: a) map(from: b)
    {
        int square;
#pragma omp parallel for private(square)
        for (int i = 0; i < 64; i++) {
            square = a[i] * a[i];
            b[i] = square + 1;
        }
#pragma omp parallel for
        for (int i = 0; i < 64; i++) {
            square = a[i] * a[i];
            b[i] = square + 1;
        }
        b[0] = square;
    }
}

// fails: missing_private.c:20: data race: a thread writes `square`
// stderr: missing_private.c:20: block (0, 0, 0), thread (0, 0, 0) wrote it, and nothing orders the two
// stderr: mend: if each iteration needs its own, add `private(square)`; to share it, use `atomic`
// stderr: block (0, 0, 0), thread (1, 0, 0)
