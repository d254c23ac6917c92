// flags: -fopenmp
// Loops that are right on threads and wrong on naive SIMD lanes.
#include <omp.h>
#include <stdlib.h>
#include "check.h"

enum { N = 4099 };
static int out[N], chain[N], stride[N];
static _Thread_local int ticket;

int main(int argc, char **argv)
{
    int zero = argc - 1, locked = 0, tickets = 0;
#pragma omp parallel
    {
        int *scratch = malloc(2 * sizeof *scratch);
#pragma omp for
        for (int i = 0; i < N; i++) {
            scratch[zero] = i;
            out[i] = 3 * scratch[zero * i];
        }
        free(scratch);
    }
    for (int i = 0; i < N; i++)
        CHECK(out[i], 3 * i);

#pragma omp parallel for num_threads(1)
    for (int i = 1; i < N; i++)
        chain[i] = chain[i - 1 + zero] + 1;
#pragma omp parallel for if(zero)
    for (int i = 1; i < N; i++)
        chain[i] += chain[i - 1 + zero];
    CHECK(chain[N - 1], N * (N - 1) / 2);

#pragma omp simd safelen(4)
    for (int i = 4; i < N; i++)
        stride[i] = stride[i - 4 + zero] + 1;
    CHECK(stride[N - 1], (N - 1) / 4);

    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel for
    for (int i = 0; i < N; i++) {
        omp_set_lock(&lock);
        locked++;
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    CHECK(locked, N);

#pragma omp parallel for reduction(+: tickets)
    for (int i = 0; i < N; i++) {
        ticket = i;
        tickets += (&ticket)[zero] == i;
    }
    CHECK(tickets, N);
    return failures != 0;
}
