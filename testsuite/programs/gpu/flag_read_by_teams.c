// flags: -fopenmp
// Teams skip their work once a flag is set, without synchronising. A team's threads must still agree on what they saw.
// env: FERRY_CHECK=0
// ptx: st\.shared\.u32
#include "check.h"

enum { ROWS = 400, COLUMNS = 128 };

int main(void)
{
    static int grid[ROWS][COLUMNS];
    int found = 0;
#pragma omp target teams distribute map(grid, found)
    for (int r = 0; r < ROWS; r++) {
        if (found)
            continue;
#pragma omp parallel for
        for (int c = 0; c < COLUMNS; c++)
            grid[r][c] = 1;
        if (r == ROWS / 2) {
#pragma omp atomic write
            found = 1;
        }
    }
    CHECK(found, 1);
    for (int r = 0; r < ROWS; r++)
        for (int c = 0; c < COLUMNS; c++)
            CHECK(grid[r][c], grid[r][0]);
    return failures != 0;
}
