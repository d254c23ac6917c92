/* A seven-point stencil on a three-dimensional grid with short rows. */
#include "bench.h"

#define AT(i, j, k) (((i) * n + (j)) * n + (k))

void diffuse(int n, const float *in, float *out)
{
#pragma omp target teams distribute parallel for SIMD collapse(3)
#pragma acc parallel loop collapse(3) present(in[:n * n * n], out[:n * n * n])
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++)
                out[AT(i, j, k)] = 0.4f * in[AT(i, j, k)] +
                                   0.1f * (in[AT(i - 1, j, k)] + in[AT(i + 1, j, k)] + in[AT(i, j - 1, k)] +
                                           in[AT(i, j + 1, k)] + in[AT(i, j, k - 1)] + in[AT(i, j, k + 1)]);
}

int main(int argc, char **argv)
{
    int n = 75 * cbrt(scale(argc, argv)), cells = n * n * n;
    float *a = malloc(cells * sizeof *a), *b = malloc(cells * sizeof *b);
    for (int i = 0; i < cells; i++)
        a[i] = b[i] = uniform();
#pragma omp target data map(a[:cells]) map(to: b[:cells])
#pragma acc data copy(a[:cells]) copyin(b[:cells])
    TIMED(for (int step = 0; step < 40; step++) { diffuse(n, a, b); diffuse(n, b, a); })
    double sum = 0;
    CHECKSUM(sum, a, cells);
    return report(sum);
}
