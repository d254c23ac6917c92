// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
// env: FERRY_SIM_THREADS=1
#include <omp.h>

int main(void)
{
    int total = 0, data = 0, ready = 0, found = 0, copy;
#pragma omp target teams num_teams(4) map(tofrom: total, found)
#pragma omp parallel num_threads(40)
    {
        found = 1;
#pragma omp critical
        total++;
    }
#pragma omp target teams num_teams(2) map(tofrom: data, ready, copy)
    if (omp_get_team_num() == 0) {
        data = 1;
#pragma omp flush
#pragma omp atomic write
        ready = 1;
    } else {
        for (int seen = 0; !seen;)
#pragma omp atomic read acquire
            seen = ready;
        copy = data;
    }
#pragma omp target teams num_teams(2) map(tofrom: data, ready, copy)
    if (omp_get_team_num() == 0) {
        data = 2;
#pragma omp atomic write
        ready = 2;
    } else {
        for (int seen = 0; seen != 2;)
#pragma omp atomic read
            seen = ready;
        copy = data;
    }
}

// fails: race_between_teams.c:39: data race: a thread reads `data`
// stderr: race_between_teams.c:32: block (0, 0, 0), thread (0, 0, 0) wrote it, and nothing orders the two
// stderr: mend: if each iteration needs its own, add `private(data)`; to hand it over, use a barrier, a lock or `flush`
// stderr: block (1, 0, 0), thread (0, 0, 0)
