// flags: -fopenacc
// Rows behind a table of pointers, a section that leaves its base outside, and a section of a null pointer.
#include <stdlib.h>
#include "check.h"

int main(void)
{
    int *rows[40], **table = rows, *missing = NULL, line[10] = {0}, *cursor = line;
    for (int i = 0; i < 40; i++)
        rows[i] = calloc(6, sizeof(int));
    int *last = rows[39];
#pragma acc data copy(table[0:40][1:4], cursor[2:8]) copyin(missing[0:100])
    {
#pragma acc parallel loop
        for (int i = 0; i < 40; i++) {
            for (int j = 1; j < 5; j++)
                table[i][j] += 10 * i + j;
            if (i == 5)
                cursor[i] = missing ? -1 : 55;
        }
#pragma acc update self(table[3:2][2:1])
        CHECK(rows[4][2], 42);
    }
    CHECK(rows[39] == last, 1);
    CHECK(rows[39][4], 394);
    CHECK(rows[39][5], 0);
    CHECK(line[5], 55);
    return failures != 0;
}
