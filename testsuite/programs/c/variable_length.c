// A variable length is evaluated once, and an array's storage ends with its scope, however that is left.
#include "check.h"

static double trace(int n, int m, double a[n][m])
{
    double sum = 0;
    m = 0;
    for (int i = 0; i < n; i++)
        sum += a[i][i];
    return sum + sizeof *a;
}

static int old_style(n, rows) int n; int (*rows)[n]; { return sizeof *rows; }

int main(void)
{
    int n = 3;
    typedef double row[n++];
    row grid[n];
    n = 100;
    CHECK(sizeof grid, 4 * 3 * 8);
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 3; j++)
            grid[i][j] = 10 * i + j;
    CHECK(trace(3, 3, grid), 33 + 24);

    row *p = grid;
    p += 3;
    CHECK((*--p)[1], 21);
    CHECK(p - grid, 2);
    CHECK(sizeof(char[n][2]), 200);
    CHECK(sizeof *(int (*)[n++])0, 400);
    CHECK(n, 101);
    __typeof__(grid) other;
    CHECK(sizeof other, sizeof grid);
    CHECK(old_style(5, (void *)0), 20);

    _Alignas(64) char aligned[n];
    CHECK((unsigned long)aligned % 64, 0);

    int rounds = 0;
again:;
    {
        volatile char big[n * 1000];
        big[0] = 1;
        if (++rounds < 1000)
            goto again;
    }
    for (int i = 0; i < 1000; i++) {
        volatile char big[n * 1000];
        big[0] = 1;
        if (big[0])
            continue;
    }
    return failures != 0;
}
