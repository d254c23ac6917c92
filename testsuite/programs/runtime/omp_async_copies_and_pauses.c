// flags: -fopenmp
// An asynchronous copy follows the task that it depends on. A soft pause keeps mapped data, and a hard one drops it.
#include <omp.h>
#include <unistd.h>
#include "check.h"

int main(void)
{
    int device = omp_get_default_device(), host = omp_get_initial_device(), value = 0, seen = 0;
    int *copy = omp_target_alloc(sizeof value, device);
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_depend_t written;
#pragma omp depobj(written) depend(in: value)
#pragma omp task depend(out: value) shared(value)
        usleep(20000), value = 7;
        omp_target_memcpy_async(copy, &value, sizeof value, 0, 0, device, host, 1, &written);
#pragma omp taskwait
    }
    omp_target_memcpy(&seen, copy, sizeof seen, 0, 0, host, device);
    CHECK(seen, 7);
    omp_target_free(copy, device);

#pragma omp target enter data map(to: value)
    CHECK(omp_pause_resource(omp_pause_soft, device), 0);
#pragma omp target map(present, alloc: value) map(from: seen)
    seen = value + 1;
    CHECK(seen, 8);
    CHECK(omp_pause_resource_all(omp_pause_hard), 0);
    CHECK(omp_target_is_present(&value, device), device == host);
    return failures != 0;
}
