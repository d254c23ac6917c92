// Team sizes, levels and control variables, with threads that keep their numbers.
// flags: -fopenmp
// devices: host
// env: OMP_NUM_THREADS=3,2
#include "check.h"
#include <omp.h>

static int mine;
#pragma omp threadprivate(mine)

int main(void)
{
    int seen[3][2] = {0};
    CHECK(omp_get_max_threads(), 3);
#pragma omp parallel
    {
        int outer = omp_get_thread_num();
        mine = 10 + outer;
        CHECK(omp_get_max_threads(), 2);
#pragma omp parallel
        {
            seen[outer][omp_get_thread_num()]++;
            CHECK(omp_get_level(), 2);
            CHECK(omp_get_active_level(), 2);
            CHECK(omp_get_ancestor_thread_num(1), outer);
            CHECK(omp_get_ancestor_thread_num(3), -1);
            CHECK(omp_get_team_size(0), 1);
            CHECK(omp_get_team_size(1), 3);
        }
        omp_set_num_threads(7);
    }
    for (int i = 0; i < 6; i++)
        CHECK(seen[i / 2][i % 2], 1);
    CHECK(omp_get_max_threads(), 3);

    omp_set_max_active_levels(1);
#pragma omp parallel
    {
        CHECK(mine, 10 + omp_get_thread_num());
#pragma omp parallel num_threads(4)
        CHECK(omp_get_num_threads() + 10 * omp_get_level() + 100 * omp_get_active_level(), 121);
    }
#pragma omp parallel copyin(mine)
    CHECK(mine, 10);

    int teams[5] = {0}, sum = 0;
#pragma omp teams num_teams(5) thread_limit(2) reduction(+: sum)
    {
        sum += omp_get_num_teams();
#pragma omp parallel num_threads(2)
        {
#pragma omp atomic
            teams[omp_get_team_num()] += omp_get_thread_limit();
        }
    }
    CHECK(sum, 25);
    for (int i = 0; i < 5; i++)
        CHECK(teams[i], 4);
    return failures != 0;
}
