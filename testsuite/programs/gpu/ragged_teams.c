// flags: -fopenmp
// Teams whose sizes are no multiple of a warp, and smaller than their block, with barriers and reductions.
// devices: offload
#include <omp.h>
#include "check.h"

int main(void)
{
    static const int sizes[] = {1, 2, 31, 33, 70};
    for (int k = 0; k < 5; k++) {
        int size = sizes[k], flat = 0, seen[3][2];
#pragma omp target teams num_teams(3) thread_limit(size) reduction(+: flat)
#pragma omp parallel reduction(+: flat)
        flat += omp_get_thread_num() + 1;
        CHECK(flat, 3 * size * (size + 1) / 2);

        flat = 0;
#pragma omp target teams distribute parallel for num_teams(40) num_threads(size) reduction(+: flat)
        for (int i = 0; i < 5000; i++)
            flat += omp_get_num_threads();
        CHECK(flat, 5000 * size);

#pragma omp target teams num_teams(3) map(from: seen)
        {
            int ring[70], sum = 0, nested = 0;
#pragma omp parallel num_threads(size)
            {
                int me = omp_get_thread_num();
                ring[me] = me;
#pragma omp barrier
#pragma omp for reduction(+: sum)
                for (int i = 0; i < size; i++)
                    sum += ring[size - 1 - i];
                int mine = 0;
#pragma omp parallel reduction(+: mine)
                {
#pragma omp barrier
                    mine += omp_get_num_threads() + omp_get_thread_num() + (omp_get_ancestor_thread_num(1) == me);
                }
#pragma omp atomic
                nested += mine;
            }
            int *row = seen[omp_get_team_num()];
            row[0] = sum, row[1] = nested;
        }
        for (int team = 0; team < 3; team++) {
            CHECK(seen[team][0], size * (size - 1) / 2);
            CHECK(seen[team][1], 2 * size);
        }

        flat = 0;
#pragma omp target map(flat)
        {
            omp_set_num_threads(size);
#pragma omp parallel reduction(+: flat)
            flat++;
        }
        CHECK(flat, size);
    }
    return failures != 0;
}
