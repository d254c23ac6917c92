// What nvc takes beyond the letter of the specification.
// flags: -fopenacc
#include <stdlib.h>
#include "check.h"

enum { N = 24, M = 40 };

static void rows_behind_pointers(int n, int m)
{
    int **a = malloc(n * sizeof *a), *z = malloc(m * sizeof *z);
    for (int i = 0; i < n; i++)
        a[i] = calloc(m, sizeof **a);
#pragma acc parallel loop gang copy(a[0:n][0:m]) private(z[0:m])
    for (int i = 0; i < n; i++) {
#pragma acc loop vector
        for (int j = 0; j < m; j++)
            z[j] = i + j;
#pragma acc loop vector
        for (int j = 0; j < m; j++)
            a[i][j] = z[m - 1 - j];
    }
    CHECK(a[n - 1][0], n - 1 + m - 1);
}

static void add_one(int *p)
{
#pragma acc kernels loop present(p)
    for (int i = 0; i < M; i++)
        p[i]++;
}

static void spellings(int a[M], int b[M])
{
    int c[M], d[M];
#pragma acc data pcopyin(a) present_or_copy(b) pcreate(c) present_or_copyout(d)
#pragma acc data present_or_copyin(a) pcopy(b) present_or_create(c) pcopyout(d)
    {
#pragma acc parallel loop
        for (int i = 0; i < M; i++)
            d[i] = c[i] = b[i] += a[i];
        add_one(b);
    }
    CHECK(d[0] + b[0], 3 + 4);
#pragma acc serial copyin(d) copyout(d)
    d[0]++;
    CHECK(d[0], 4);
}

static void loops(void)
{
    int a[N][M], b[M] = {0}, t, sum = 0;
#pragma acc kernels
#pragma acc loop gang(4) vector(8) independent
    for (int i = 0; i < N; i++)
#pragma acc loop gang(2) vector(32) independent
        for (int j = 0; j < M; j++)
            a[i][j] = i + j;

    // A temporary needs no 'private', nor an inner sum a 'reduction'.
#pragma acc parallel loop gang
    for (int i = 0; i < N; i++) {
        sum = 0;
#pragma acc loop vector(64)
        for (int j = 0; j < M; j++) { // remark: it reduces 'sum'
            t = a[i][j];
            sum += t - j;
        }
        a[i][0] = sum;
    }
    CHECK(a[N - 1][0], (N - 1) * M);

    // The loops of a region follow each other, and a plain recurrence runs in order.
#pragma acc parallel default(none) copy(a, b)
    for (int step = 0; step < 2; step++) {
#pragma acc loop
        for (int j = 0; j < M; j++)
            a[0][j] = step;
#pragma acc loop
        for (int j = 1; j < M; j++) // remark: one iteration reads the element of 'b' that another writes
            b[j] = b[j - 1] + a[0][M - j];
    }
    CHECK(b[M - 1], M - 1);
}

int main(void)
{
    int a[M] = {1}, b[M] = {2};
    rows_behind_pointers(N, M);
    spellings(a, b);
    loops();
    return failures != 0;
}
