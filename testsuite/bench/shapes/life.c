/* The game of life on a torus of bytes. */
#include "bench.h"

void generation(int n, const char *in, char *out)
{
#pragma omp target teams distribute parallel for SIMD collapse(2)
#pragma acc parallel loop collapse(2) present(in[:n * n], out[:n * n])
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int up = (y + n - 1) % n * n, row = y * n, down = (y + 1) % n * n;
            int left = (x + n - 1) % n, right = (x + 1) % n;
            int near = in[up + left] + in[up + x] + in[up + right] + in[row + left] + in[row + right] +
                       in[down + left] + in[down + x] + in[down + right];
            out[row + x] = near == 3 || (near == 2 && in[row + x]);
        }
}

int main(int argc, char **argv)
{
    int n = 1001 * sqrt(scale(argc, argv));
    char *a = malloc(n * n), *b = malloc(n * n);
    for (int i = 0; i < n * n; i++)
        a[i] = uniform() < 0.3;
#pragma omp target data map(a[:n * n]) map(alloc: b[:n * n])
#pragma acc data copy(a[:n * n]) create(b[:n * n])
    TIMED(for (int step = 0; step < 4; step++) { generation(n, a, b); generation(n, b, a); })
    double sum = 0;
    CHECKSUM(sum, a, n * n);
    return report(sum);
}
