/* Two reductions along each row of a matrix, inside a parallel loop over the rows. */
#include "bench.h"

void variances(int rows, int columns, const float *m, float *variance)
{
#pragma omp target teams distribute parallel for SIMD
#pragma acc parallel loop present(m[:rows * columns], variance[:rows])
    for (int r = 0; r < rows; r++) {
        float sum = 0, squares = 0;
        for (int c = 0; c < columns; c++)
            sum += m[r * columns + c];
        float mean = sum / columns;
        for (int c = 0; c < columns; c++)
            squares += (m[r * columns + c] - mean) * (m[r * columns + c] - mean);
        variance[r] = squares / columns;
    }
}

int main(int argc, char **argv)
{
    int rows = 2003 * scale(argc, argv), columns = 501;
    float *m = malloc(rows * columns * sizeof *m), *variance = malloc(rows * sizeof *variance);
    for (int i = 0; i < rows * columns; i++)
        m[i] = uniform();
#pragma omp target data map(to: m[:rows * columns]) map(from: variance[:rows])
#pragma acc data copyin(m[:rows * columns]) copyout(variance[:rows])
    TIMED(for (int round = 0; round < 20; round++) variances(rows, columns, m, variance))
    double sum = 0;
    CHECKSUM(sum, variance, rows);
    return report(sum);
}
