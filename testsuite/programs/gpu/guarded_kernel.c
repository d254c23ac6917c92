// flags: -fopenacc
// Sequential code round vector loops runs in step, with no hand-over, and its side effects happen once.
// ptx: shfl\.sync
// ptx-not: __ferry_team
#include "check.h"

enum { ROWS = 11, COLUMNS = 70 };

int main(int argc, char **argv)
{
    static int grid[ROWS][COLUMNS];
    int sums[ROWS], tickets[ROWS] = {0}, next = 0, width = COLUMNS - 1 + argc;
#pragma acc parallel loop gang copy(grid, tickets, next) copyout(sums) // remark: GPU kernel is guarded
    for (int r = 0; r < ROWS; r++) {
        int ticket, sum = r, row[COLUMNS], spare[width];
#pragma acc atomic capture
        ticket = next++;
        tickets[ticket]++;
#pragma acc loop vector
        for (int c = 0; c < COLUMNS; c++)
            row[c] = spare[c] = c;
        for (int step = 0; step < 3; step++) {
            row[step] += row[COLUMNS - 1];
#pragma acc loop vector reduction(+: sum)
            for (int c = 0; c < COLUMNS; c++)
                sum += grid[r][c] = row[COLUMNS - 1 - c] - spare[c];
            grid[r][0] += sum;
        }
        sums[r] = sum;
    }
    for (int r = 0; r < ROWS; r++) {
        CHECK(tickets[r], 1);
        CHECK(sums[r], r + 6 * (COLUMNS - 1));
        CHECK(grid[r][0], COLUMNS - 1 + sums[r]);
    }
    return failures != 0;
}
