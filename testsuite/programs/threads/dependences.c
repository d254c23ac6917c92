// Tasks with random dependences give what running them in order gives. Events hold their successors back.
// flags: -fopenmp
// devices: host
#include "check.h"
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { CELLS = 500 };

static unsigned mix(unsigned value, int rounds)
{
    while (rounds-- > 0)
        value = value * 1664525 + 1013904223;
    return value;
}

static void shuffle(unsigned *cell, int cells, int tasks, int rounds, int deferred)
{
    for (unsigned i = 0, seed = 1; i < tasks; i++) {
        int a = ((seed = mix(seed, 1)) >> 8) % cells, b = ((seed = mix(seed, 1)) >> 8) % cells;
        omp_depend_t object;
        switch (seed >> 29) {
        case 0:
#pragma omp task depend(mutexinoutset: cell[a]) if (deferred)
            cell[a] += mix(i, rounds);
            break;
        case 1: {
#pragma omp depobj(object) depend(inout: cell[a])
#pragma omp task depend(depobj: object) if (deferred && i % 64)
            cell[a] = mix(cell[a], rounds);
#pragma omp depobj(object) destroy
            break;
        }
        default:
#pragma omp task depend(in: cell[b]) depend(inout: cell[a]) if (deferred)
            cell[a] = mix(cell[a] ^ cell[b] >> 3, rounds) + i;
        }
    }
}

static int fulfilled;

static void *fulfil_later(void *event)
{
    usleep(10000);
    fulfilled++;
    omp_fulfill_event((omp_event_handle_t)event);
    return 0;
}

static void wait_for_event(void)
{
    omp_event_handle_t event;
    pthread_t thread;
    int seen = 0;
    fulfilled = 0;
#pragma omp task detach(event) depend(out: seen) shared(thread)
    pthread_create(&thread, 0, fulfil_later, (void *)event);
#pragma omp task depend(inout: seen) shared(seen)
    seen = fulfilled;
#pragma omp taskwait depend(in: seen)
    CHECK(seen, 1);
    pthread_join(thread, 0);
}

int main(void)
{
    struct { int cells, tasks, rounds; } cases[] = {{5, 3000, 300}, {CELLS, 40000, 1}, {CELLS, 5000, 2000}};
    for (int i = 0; i < 3; i++) {
        unsigned expected[CELLS] = {0}, got[CELLS] = {0};
        shuffle(expected, cases[i].cells, cases[i].tasks, cases[i].rounds, 0);
#pragma omp parallel num_threads(4)
#pragma omp single
        shuffle(got, cases[i].cells, cases[i].tasks, cases[i].rounds, 1);
        CHECK(memcmp(got, expected, sizeof got), 0);
    }
    wait_for_event();
    for (int threads = 1; threads <= 2; threads++) {
#pragma omp parallel num_threads(threads)
#pragma omp single
        wait_for_event();
    }
    return failures != 0;
}
