#include <omp.h>

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)

/* Adds 1000 to the count for each member, and 100 for the team. */
void NAMED(count_, NAME)(volatile int *count)
{
    for (int i = 0; i < 1000; i++) {
#pragma omp critical
        ++*count;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) {
#pragma omp critical
        ++*count;
    }
}

int NAMED(sum_of_numbers_, NAME)(void)
{
    int sum = 0;
#pragma omp parallel num_threads(4) reduction(+: sum)
    sum += omp_get_thread_num();
    return sum;
}
