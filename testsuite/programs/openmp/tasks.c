// flags: -fopenmp
// env: OMP_CANCELLATION=true
// What tasks capture, their reductions and dependences, and cancellation.
#include <stdint.h>
#include "both.h"

enum { N = 100 };

static void captures(void)
{
    volatile int length = 6;
    int n = length, sums[4] = {0}, finals = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int k = 0; k < 4; k++) {
        int grid[n][n], local = 0;
        grid[n - 1][n - 1] = k;
#pragma omp task untied mergeable priority(k) affinity(sums[k]) threadset(omp_team) firstprivate(k) \
    allocate(align(256): k)
        sums[k] = grid[n - 1][n - 1] + sizeof grid + (uintptr_t)&k % 256;
        grid[n - 1][n - 1] = -1;
#pragma omp task shared(local) if(0) final(k == 2)
        {
#pragma omp task shared(local)
            local = omp_in_final();
#pragma omp taskwait
        }
#pragma omp taskyield
        finals = finals * 10 + local + omp_in_final();
    }
    CHECK(sums[0] * 1000 + sums[3], 144147);
    CHECK(finals, 10);
}

static void loops(void)
{
    int sum = 0, joined = 0, last = 0, i, starts[N], start = -1, pair[2] = {0};
#pragma omp parallel masked taskloop simd num_threads(3) num_tasks(7) reduction(+: sum) lastprivate(i, last) collapse(1)
    for (i = 0; i < N; i++)
        sum += last = i;
    CHECK(sum * 1000 + i + last, 4950199);
#pragma omp parallel num_threads(3) reduction(task, +: joined)
#pragma omp master
    {
#pragma omp taskloop simd in_reduction(+: joined)
        for (int k = 0; k < N; k++)
            joined += k;
#pragma omp taskgroup task_reduction(+: pair[0:2])
        {
#pragma omp taskloop nogroup grainsize(strict: 30) firstprivate(start) in_reduction(+: pair[0:2])
            for (int k = 0; k < N; k++) {
                starts[k] = start = start < 0 ? k : start;
                pair[k % 2]++;
            }
#pragma omp task in_reduction(+: pair[0:2])
            pair[1] += 5;
        }
    }
    CHECK(joined, 4950);
    CHECK(pair[0] * 100 + pair[1], 5055);
    CHECK(starts[59] * 100 + starts[99], 3090);
}

static int tally;
#pragma omp declare target enter(tally)

static void contribute(int amount)
{
#pragma omp task in_reduction(+: tally)
    tally += amount;
}

static void orphans(void)
{
    tally = 1;
#pragma omp parallel num_threads(4) reduction(task, +: tally)
    {
        tally += 100;
        contribute(2);
    }
    CHECK(tally, 409);
}

static void dependences(void)
{
    int cells[4] = {0}, total = 0;
    omp_depend_t object;
#pragma omp depobj(object) depend(in: total)
#pragma omp depobj(object) update(inout)
#pragma omp parallel num_threads(3)
#pragma omp single
    {
#pragma omp taskgraph graph_id(1) graph_reset(0) if(1)
        for (int k = 0; k < 4; k++) {
#pragma omp task depend(out: cells[k])
            cells[k] = k + 1;
        }
#pragma omp task depend(iterator(k = 0:4), in: cells[k]) depend(depobj: object)
        total = cells[0] + cells[3];
        for (int k = 0; k < 2; k++) {
#pragma omp task depend(mutexinoutset: total)
            total *= 2;
        }
#pragma omp task depend(inout: omp_all_memory)
        total++;
#pragma omp taskwait depend(inoutset: total)
        CHECK(total, 21);
    }
#pragma omp depobj(object) destroy
}

static void events_and_target_tasks(void)
{
    int value = 0, sum = 0;
    omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
#pragma omp task detach(event) depend(out: value)
        {
        }
#pragma omp task depend(inout: value)
        value *= 2;
        value = 4;
        omp_fulfill_event(event);
#pragma omp target nowait depend(inout: value) map(value)
        value++;
#pragma omp taskwait
#pragma omp taskgroup task_reduction(+: sum)
        {
#pragma omp target in_reduction(+: sum)
            sum += value;
        }
    }
    CHECK(sum, 9);
}

static void cancellation(void)
{
    int after = 0;
#pragma omp parallel num_threads(3) reduction(+: after)
    {
#pragma omp for
        for (int i = 0; i < N; i++) {
#pragma omp cancel for
            after += 100;
        }
#pragma omp sections
        {
#pragma omp cancel sections if(after == 0)
            after += 100;
        }
#pragma omp taskgroup
#pragma omp task shared(after)
        {
#pragma omp cancel taskgroup
            after += 100;
        }
        after++;
#pragma omp barrier
#pragma omp atomic
        failures += after != 1;
#pragma omp barrier
#pragma omp cancel parallel if(omp_get_thread_num() == 1)
        for (;;) {
#pragma omp cancellation point parallel
        }
    }
}

int main(void)
{
    ON_BOTH(captures);
    ON_BOTH(loops);
    ON_BOTH(orphans);
    ON_BOTH(dependences);
    events_and_target_tasks();
    cancellation();
    return failures != 0;
}
