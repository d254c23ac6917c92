// flags: -fopenmp
// Atomics of every width, in global, shared and local memory, and through a pointer that could be to any of them.
#include "check.h"

enum { N = 200 };

#pragma omp declare target
__attribute__((noinline)) void count(int *counter)
{
#pragma omp atomic
    ++*counter;
}
#pragma omp end declare target

int main(void)
{
    unsigned char bytes[3] = {0}, lone = 1;
    short halves[2] = {0};
    long wide = 0;
    __int128 widest = 0;
    float single = 0;
    double product = 1;
    unsigned flips = -1;
    int counts[3] = {0};
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(40) \
    map(bytes, lone, halves, wide, widest, single, product, flips)
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        bytes[i % 3] += 1;
#pragma omp atomic
        lone += 2;
#pragma omp atomic
        halves[i % 2] -= 3;
#pragma omp atomic
        wide -= 1l << 40;
#pragma omp atomic
        widest += (__int128)1 << 63;
#pragma omp atomic
        single += 0.5f;
#pragma omp atomic
        product *= i % 20 ? 1 : 2;
        __atomic_fetch_nand(&flips, -1, __ATOMIC_SEQ_CST);
    }
    CHECK(bytes[0] + 1000 * bytes[1] + 1000000 * bytes[2], 66067067);
    CHECK(lone, (1 + 2 * N) % 256);
    CHECK(halves[0] + halves[1], -3 * N);
    CHECK(wide, -N * (1l << 40));
    CHECK(widest >> 64, N / 2);
    CHECK(single, N / 2);
    CHECK(product, 1024);
    CHECK(flips, -1u);

#pragma omp target
    {
        int of_team = 0;
#pragma omp parallel for
        for (int i = 0; i < N; i++) {
            int own = 0;
            count(&own), count(&of_team), count(&counts[0]);
#pragma omp atomic
            counts[1] += own;
        }
        counts[2] = of_team;
    }
    for (int i = 0; i < 3; i++)
        CHECK(counts[i], N);
    return failures != 0;
}
