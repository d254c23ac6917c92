// flags: -fopenmp
// With a device present, data moves only where a clause says so, under reference counts.
#include <omp.h>
#include "check.h"

int main(void)
{
    int remote = omp_get_num_devices() > 0, on_host = -1, a[2] = {1, 2};
#pragma omp target enter data map(to: a)
#pragma omp target enter data map(to: a)
#pragma omp target map(from: on_host) map(a)
    {
        on_host = omp_is_initial_device();
        a[0] = 10, a[1] = 20;
    }
    CHECK(on_host, !remote);
    CHECK(a[0], remote ? 1 : 10);
#pragma omp target update from(a[0:1])
    CHECK(a[0], 10);
#pragma omp target exit data map(from: a)
    CHECK(a[1], remote ? 2 : 20);
#pragma omp target exit data map(from: a)
    CHECK(a[1], 20);
    return failures != 0;
}
