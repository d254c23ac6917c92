// flags: -fopenmp
// Each simd lane has its own copy of a private variable whose address is
// taken, with the variable's alignment, and lastprivate reads the last lane's.
#include <stdint.h>
#include "check.h"

#pragma omp declare target
__attribute__((noinline)) void fill(int *scratch, double *weight, int seed)
{
    for (int k = 0; k < 5; k++)
        scratch[k] = seed + k;
    *weight = seed / 2.0;
}
#pragma omp end declare target

int main(void)
{
    enum { ROWS = 3, N = 1003 };
    static double out[ROWS][N];
    double last[ROWS];
    int misaligned = 0;
#pragma omp target teams distribute parallel for map(from: out, last) reduction(+: misaligned)
    for (int r = 0; r < ROWS; r++) {
        double weight;
#pragma omp simd lastprivate(weight) reduction(+: misaligned)
        for (int i = 0; i < N; i++) {
            _Alignas(64) int scratch[5];
            fill(scratch, &weight, r + i);
            volatile uintptr_t address = (uintptr_t)scratch;
            misaligned += address % 64 != 0;
            out[r][i] = scratch[i % 5] + weight;
        }
        last[r] = weight;
    }
    CHECK(misaligned, 0);
    for (int r = 0; r < ROWS; r++) {
        CHECK(last[r], (r + N - 1) / 2.0);
        for (int i = 0; i < N; i++)
            CHECK(out[r][i], r + i + i % 5 + (r + i) / 2.0);
    }
    return failures != 0;
}
