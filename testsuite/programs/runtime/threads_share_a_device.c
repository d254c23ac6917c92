// flags: -fopenmp -pthread
// Threads map one table while others use and unmap it, and each sees it whole.
#include <pthread.h>
#include "check.h"

enum { THREADS = 6, ROUNDS = 150, N = 64 };
static int table[N];

static void *sum_often(void *wrong)
{
    for (int round = 0; round < ROUNDS; round++) {
        int sum = 0;
#pragma omp target enter data map(to: table)
#pragma omp target teams distribute parallel for reduction(+: sum) map(present, alloc: table)
        for (int i = 0; i < N; i++)
            sum += table[i];
#pragma omp target exit data map(release: table)
        *(int *)wrong += sum != N * (N - 1) / 2;
    }
    return 0;
}

int main(void)
{
    pthread_t threads[THREADS];
    int wrong[THREADS] = {0};
    for (int i = 0; i < N; i++)
        table[i] = i;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], 0, sum_often, &wrong[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], 0);
        CHECK(wrong[i], 0);
    }
    return failures != 0;
}
