// flags: -fopenmp
// A team's array that does not fit in shared memory, and a recursive function that opens parallel regions.
#include "check.h"

enum { N = 10000, TEAMS = 3 };

static long descend(int depth)
{
    long level[100], sum = 0;
    if (depth == 0)
        return 0;
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
        level[i] = depth;
    sum = descend(depth - 1);
#pragma omp parallel for reduction(+: sum)
    for (int i = 0; i < 100; i++)
        sum += level[99 - i];
    return sum;
}

int main(void)
{
    long sums[TEAMS], depths[TEAMS];
#pragma omp target teams distribute map(from: sums) // remark: GPU kernel is guarded
    for (int t = 0; t < TEAMS; t++) {
        double big[N];
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            big[i] = t + i;
        sums[t] = big[1] + big[N - 1 - t];
    }
#pragma omp target teams distribute map(from: depths) // remark: GPU kernel is generic
    for (int t = 0; t < TEAMS; t++)
        depths[t] = descend(t + 3);
    for (int t = 0; t < TEAMS; t++) {
        CHECK(sums[t], t + N);
        CHECK(depths[t], 50 * (t + 3) * (t + 4));
    }
    return failures != 0;
}
