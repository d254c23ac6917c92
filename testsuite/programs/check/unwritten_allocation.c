// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
#include <omp.h>

int main(void)
{
    int index[4] = {3, 2, 1, 0}, out[4], *order = omp_target_alloc(2 * sizeof index, 0);
    omp_target_memcpy(order, index, sizeof index, 0, 0, 0, omp_get_initial_device());
#pragma omp target is_device_ptr(order)
    out[order[3]] = 1;
#pragma omp target is_device_ptr(order)
    out[order[4]] = 1;
}

// fails: unwritten_allocation.c:14: use of unwritten memory: nothing has written byte 16 of a device allocation
// stderr: mend: set it, or copy the host's data there, before it is read
// stderr: block (0, 0, 0), thread (0, 0, 0)
