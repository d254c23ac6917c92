// flags: -fopenmp
// Sequential code in each team runs once, its locals are shared with the team's
// threads, and a called function may open the parallel region.
#include <omp.h>
#include "check.h"

enum { TEAMS = 6, N = 257 };

static void scale_row(int *row, const int *factor, int *singles)
{
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < N; i++)
            row[i] = i * *factor;
#pragma omp single
        ++*singles;
#pragma omp critical
        row[0] = -1;
    }
}

int main(void)
{
    static int rows[TEAMS][N];
    int visits[TEAMS] = {0}, singles[TEAMS] = {0};
#pragma omp target teams distribute map(rows, visits, singles)
    for (int t = 0; t < TEAMS; t++) {
        int factor = t + ++visits[t];
        scale_row(rows[t], &factor, &singles[t]);
    }
    for (int t = 0; t < TEAMS; t++) {
        CHECK(visits[t], 1);
        CHECK(singles[t], 1);
        CHECK(rows[t][0], -1);
        CHECK(rows[t][N - 1], (N - 1) * (t + 1));
    }
    return failures != 0;
}
