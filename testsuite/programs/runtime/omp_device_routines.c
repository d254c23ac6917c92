// flags: -fopenmp
// env: FERRY_SIM_DEVICES=2
// Device memory routines, between the host, one device and another.
#include <omp.h>
#include "check.h"

int main(void)
{
    int host = omp_get_initial_device(), first = omp_get_default_device(), last = host ? host - 1 : host;
    int grid[3][4][5], back[2][2][5] = {0}, flat[60];
    for (int i = 0; i < 60; i++)
        grid[i / 20][i / 5 % 4][i % 5] = i;

    int *here = omp_target_alloc(sizeof grid, first), *there = omp_target_alloc(sizeof grid, last);
    CHECK(omp_target_memcpy(here, grid, sizeof grid, 0, 0, first, host), 0);
    CHECK(omp_target_memcpy(there, here, sizeof grid, 0, 0, last, first), 0);
    omp_target_memset(there, 0, 2 * sizeof(int), last);
    CHECK(omp_target_memcpy(flat, there, 59 * sizeof(int), sizeof(int), 0, host, last), 0);
    CHECK(flat[2], 0);
    CHECK(flat[59], 58);

    size_t volume[] = {2, 2, 3}, to[] = {0, 0, 2}, from[] = {1, 2, 1}, small[] = {2, 2, 5}, large[] = {3, 4, 5};
    CHECK(omp_target_memcpy_rect(back, here, sizeof(int), 3, volume, to, from, small, large, host, first), 0);
    for (int i = 0; i < 20; i++)
        CHECK(back[i / 10][i / 5 % 2][i % 5], i % 5 < 2 ? 0 : grid[1 + i / 10][2 + i / 5 % 2][i % 5 - 1]);
    CHECK(omp_target_memcpy_rect(0, 0, 0, 0, 0, 0, 0, 0, 0, host, first) >= 3, 1);

    if (first != host) {
        CHECK(omp_target_associate_ptr(flat, here, 10 * sizeof(int), 5 * sizeof(int), first), 0);
        CHECK(omp_target_associate_ptr(flat, here, 10 * sizeof(int), 0, first) != 0, 1);
        CHECK(omp_get_mapped_ptr(flat + 1, first) == here + 6, 1);
        CHECK(omp_target_disassociate_ptr(flat, first), 0);
        CHECK(omp_target_is_present(flat, first), 0);
    }
    CHECK(omp_target_alloc(8, host + 1) == 0, 1);
    CHECK(omp_target_memcpy(flat, here, 8, 0, 0, host, host + 1) != 0, 1);
    omp_target_free(here, first);
    omp_target_free(there, last);
    return failures != 0;
}
