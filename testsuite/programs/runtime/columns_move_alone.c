// flags: -fopenmp
// Updating a column of a wide matrix, each way, touches nothing beside it.
#include <omp.h>
#include "check.h"

enum { ROWS = 50, COLUMNS = 600 };
static int grid[ROWS][COLUMNS];

int main(void)
{
    int remote = omp_get_num_devices() > 0, sum = 0;
#pragma omp target data map(to: grid)
    {
        for (int i = 0; i < ROWS; i++)
            grid[i][6] = grid[i][7] = grid[i][8] = i;
#pragma omp target update to(grid[0:ROWS][7:2])
#pragma omp target teams distribute parallel for reduction(+: sum)
        for (int i = 0; i < ROWS; i++) {
            sum += grid[i][6] + grid[i][7] + grid[i][8];
            grid[i][20] = grid[i][21] = i;
        }
#pragma omp target update from(grid[1:ROWS / 2:2][20:1])
    }
    CHECK(sum, (remote ? 2 : 3) * ROWS * (ROWS - 1) / 2);
    for (int i = 0; i < ROWS; i++) {
        CHECK(grid[i][20], remote && i % 2 == 0 ? 0 : i);
        CHECK(grid[i][21], remote ? 0 : i);
    }
    return failures != 0;
}
