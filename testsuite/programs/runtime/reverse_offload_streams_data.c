// flags: -fopenmp
// Reverse offload moves more than a slot holds, from mapped, device-only and local memory.
#include <omp.h>
#include <stdlib.h>
#include "check.h"

#pragma omp requires reverse_offload

enum { N = 10000 };
struct view { int count; int *values; };

int main(void)
{
    int *mapped = calloc(N, sizeof *mapped), *own = omp_target_alloc(N * sizeof *own, omp_get_default_device());
    long sum = 0;
#pragma omp target map(alloc: mapped[0:N]) is_device_ptr(own) map(sum)
    {
        int local[3] = {1, 2, 3}, kept[2] = {40, 50};
        struct view view = {N, own};
        for (int i = 0; i < N; i++)
            mapped[i] = i, own[i] = 2 * i;
#pragma omp target device(ancestor: 1) map(always, tofrom: mapped[0:N]) map(view, view.values[0:N], local) firstprivate(kept)
        {
            for (int i = 0; i < view.count; i++)
                view.values[i] += mapped[i]++;
            local[1] = kept[0]++;
        }
        for (int i = 0; i < N; i++)
            sum += view.values[i] + mapped[i];
        sum += local[1] + kept[0] + (view.values == own);
    }
    CHECK(sum, 4L * N * (N - 1) / 2 + N + 81);
    CHECK(mapped[N - 1], N);
    return failures != 0;
}
