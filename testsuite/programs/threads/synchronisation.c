// Barriers, single, sections, critical, locks and doacross loops, with more threads than cores.
// flags: -fopenmp
// devices: host
// env: OMP_NUM_THREADS=9
#include "check.h"
#include <omp.h>

enum { ROUNDS = 50, SIDE = 30 };
static unsigned grid[SIDE][SIDE], expected[SIDE][SIDE];

int main(void)
{
    int singles = 0, sections[3] = {0}, counts[4] = {0}, phase[9] = {0};
    long double wide = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel
    for (int round = 1; round <= ROUNDS; round++) {
        int me = omp_get_thread_num(), copied;
        phase[me] = round;
#pragma omp barrier
        CHECK(phase[(me + 1) % 9], round);
#pragma omp single nowait
        singles++;
#pragma omp sections nowait
        {
            sections[0]++;
#pragma omp section
            sections[1]++;
#pragma omp section
            sections[2]++;
        }
#pragma omp critical
        counts[0]++;
#pragma omp critical(named)
        counts[1]++;
#pragma omp atomic
        wide += 1;
        omp_set_lock(&lock);
        counts[2]++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        CHECK(omp_test_nest_lock(&nest), 2);
        omp_unset_nest_lock(&nest);
        counts[3]++;
        omp_unset_nest_lock(&nest);
#pragma omp single copyprivate(copied)
        copied = round;
        CHECK(copied, round);
    }
    CHECK(singles, ROUNDS);
    CHECK(wide, 9 * ROUNDS);
    for (int i = 0; i < 4; i++)
        CHECK(counts[i], 9 * sections[i % 3]);
    CHECK(sections[0], ROUNDS);

    // A nestable lock belongs to a task, not to a thread.
    omp_set_nest_lock(&nest);
#pragma omp task shared(nest)
    CHECK(omp_test_nest_lock(&nest), 0);
#pragma omp taskwait

    for (int i = 1; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++)
            expected[i][j] = expected[i - 1][j] + 3 * expected[i][j - 1] + 1;
#pragma omp parallel for ordered(2) schedule(dynamic)
    for (int i = 1; i < SIDE; i++)
        for (int j = 1; j < SIDE; j++) {
#pragma omp ordered depend(sink: i - 1, j) depend(sink: i, j - 1)
            grid[i][j] = grid[i - 1][j] + 3 * grid[i][j - 1] + 1;
#pragma omp ordered depend(source)
        }
    CHECK(grid[SIDE - 1][SIDE - 1], expected[SIDE - 1][SIDE - 1]);
    return failures != 0;
}
