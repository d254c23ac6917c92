// A reduction gives the same bits on every run, even while other threads' leagues take some of the cores.
// flags: -fopenmp -fopenacc
// devices: host
// env: OMP_NUM_THREADS=5 ACC_NUM_CORES=3
#include "check.h"

enum { N = 50000 };
static float values[N];

static void add_up(float sums[3])
{
    float threads = 0, teams = 0, gangs = 0;
#pragma omp parallel for reduction(+: threads) if (sums[0] == 0)
    for (int i = 0; i < N; i++)
        threads += values[i];
#pragma omp target teams distribute parallel for reduction(+: teams) num_teams(13)
    for (int i = 0; i < N; i++)
        teams += values[i];
#pragma acc parallel loop reduction(+: gangs)
    for (int i = 0; i < N; i++)
        gangs += values[i];
    sums[0] = threads, sums[1] = teams, sums[2] = gangs;
}

int main(void)
{
    float first[3] = {0};
    for (int i = 0; i < N; i++)
        values[i] = (i % 2 ? 1e4f : -3e3f) / (1 + i % 977);
    add_up(first);
    for (int round = 0; round < 30; round++) {
        float again[3] = {0};
        add_up(again);
        for (int i = 0; i < 3; i++)
            CHECK(again[i], first[i]);
    }
#pragma omp parallel for
    for (int round = 0; round < 30; round++) {
        float again[3] = {1};
        add_up(again);
        CHECK(again[1], first[1]);
        CHECK(again[2], first[2]);
    }
    return failures != 0;
}
