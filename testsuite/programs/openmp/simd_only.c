// flags: -fopenmp-simd
// Only the simd part of each directive counts.
#include "check.h"

#ifdef _OPENMP
#error "the option must not define _OPENMP"
#endif

#pragma omp declare reduction(merge: int: omp_out += omp_in)

int main(void)
{
    int sum = 0, runs = 0, sums[9];
#pragma omp parallel num_threads(4)
    runs++;
#pragma omp target teams distribute parallel for simd firstprivate(runs) reduction(merge: sum) schedule(dynamic)
    for (int i = 0; i < 100; i++)
        sum += i * runs;
#pragma omp parallel for simd reduction(inscan, +: runs)
    for (int i = 0; i < 9; i++) {
        runs = i;
#pragma omp scan inclusive(runs)
        sums[i] = runs;
    }
#pragma omp parallel for reduction(inscan, +: sum)
    for (int i = 0; i < 9; i++) {
        sum += i;
#pragma omp scan inclusive(sum)
        sums[i] += sum;
    }
    CHECK(sums[4], 11 + 4960);
    return failures != 0;
}
