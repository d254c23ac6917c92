// flags: -fopenmp
// Device code runs regions on the host. Device addresses lead back to the host
// originals: a declare-target variable, the middle of a section mapped later, and
// a section mapped again after an unmap. Device-only data gets a host temporary.
#include <stdlib.h>
#include "check.h"

#pragma omp requires reverse_offload

int table[8];
#pragma omp declare target enter(table)

static void *host_address;
static int host_calls, host_sum;

void note(void *address, int value)
{
    if (address)
        host_address = address;
    __atomic_fetch_add(&host_sum, value, __ATOMIC_RELAXED);
    __atomic_fetch_add(&host_calls, 1, __ATOMIC_RELAXED);
}
#pragma omp declare target enter(note) device_type(host)

int main(void)
{
#pragma omp target
    {
        table[3] = 30;
#pragma omp target device(ancestor: 1) map(always, to: table)
        note(table, table[3]);
    }
    CHECK(host_address == table, 1);
    CHECK(host_sum, 30);

    for (int round = 0; round < 3; round++) {
        int *data = calloc(100 + round, sizeof *data), answer = 0;
#pragma omp target map(data[0:100]) map(from: answer)
        {
            int local = 5;
            data[50] = round;
#pragma omp target device(ancestor: 1) map(always, tofrom: data[40:20]) map(local)
            {
                note(&data[50], 0);
                data[51] = data[50] + local++;
            }
            answer = data[51] + local;
        }
        CHECK(host_address == &data[50], 1);
        CHECK(answer, round + 11);
        free(data);
    }

    host_calls = host_sum = 0;
#pragma omp target teams distribute parallel for num_teams(4)
    for (int i = 0; i < 300; i++) {
#pragma omp target device(ancestor: 1) firstprivate(i)
        note(0, i);
    }
    CHECK(host_calls, 300);
    CHECK(host_sum, 300 * 299 / 2);
    return failures != 0;
}
