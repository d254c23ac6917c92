// What 'kernels' proves, and what it must leave in order.
// flags: -fopenacc
#include <math.h>
#include <stddef.h>
#include "check.h"

enum { N = 100 };
static int a[N * N], b[N * N];

// The stride is loaded after each loop's marker. The subscript is affine only once that load has been hoisted.
static void needs_hoisting(int rows, int columns)
{
    struct { int rows, stride; } shape = {rows, columns};
#pragma acc kernels
    for (int i = 0; i < shape.rows; i++)       // remark: loop is parallel
        for (int j = 0; j < shape.stride; j++) // remark: loop is parallel
            a[i * shape.stride + j] = i - j;
    CHECK(a[rows * columns - 1], rows - columns);
}

static void variable_lengths(int n, int m, int (*restrict to)[m], int (*restrict from)[m])
{
#pragma acc kernels copy(to[0:n][0:m]) copyin(from[0:n][0:m])
    for (int i = 1; i < n; i++)     // remark: loop is sequential
        for (int j = 0; j < m; j++) // remark: loop is parallel
            to[i][j] = to[i - 1][j] + from[i][j];
}

static void scalars(int n)
{
    int last = -1, seldom = -1, carried = 0, all = 5, i;
    _Bool any = 0;
    double most = 0;
#pragma acc kernels
    {
        for (int k = 0; k < n; k++) { // remark: it reduces 'any', 'most'
            last = 2 * k;
            a[k] = last;
            most = fmax(most, k % 17);
            any = any || k == 70;
        }
        for (int k = 0; k < n; k++) // remark: 'seldom' is set by some iterations and read after it
            if (k % 7 == 0)
                seldom = k, b[k] = seldom;
        for (int k = 0; k < n; k++) // remark: loop is sequential
            b[k] = carried, carried = a[k];
        for (i = 0; i < n; i++) // remark: 'i' may be read after it
            a[i] = 0;
        for (int k = 0; k < n; k++) // remark: needs a 'reduction' clause
            if (a[k])
                all = all && b[k];
    }
    CHECK(last, 2 * n - 2);
    CHECK(most + any, 17);
    CHECK(seldom, 98);
    CHECK(b[n - 1], 2 * n - 4);
    CHECK(i, n);
    CHECK(all, 5);
}

static int global;
#pragma acc declare create(global)
static int read_global(void) { return global; }

static void other_ways_to_a_scalar(void)
{
    int t = 0, *alias = &t;
#pragma acc kernels copy(t)
    {
        for (int i = 0; i < N; i++) // remark: 't' may also be reached through a pointer or a call
            t = i, a[i] = *alias + t;
        for (int i = 0; i < N; i++) // remark: 'global' may also be reached
            global = i, b[i] = read_global() + global;
    }
    CHECK(a[N - 1], 2 * N - 2);
    CHECK(b[N - 1], 2 * N - 2);
}

static void headers_that_cannot_be_counted(size_t n, unsigned char head)
{
    int next = 3;
    a[0] = 0;
#pragma acc kernels
    {
        for (int i = a[0]; i < N * N; i++) // remark: loop is sequential
            a[i] = 50;
        for (size_t i = n - 1; i < n; i--) // remark: cannot be counted
            a[i] += 1;
        for (unsigned char i = head; i != 4; i++) // remark: cannot be counted
            a[i] += 2;
        for (int i = next++; i < N; i++) // remark: cannot be counted
            b[i] = i;
    }
    CHECK(a[1], 53);
    CHECK(a[N * N - 1], 50);
    CHECK(next, 4);
}

// Were the test made again after 'n' has grown, it would fail, and the sequential version would run as well.
static void test_is_made_once(int *to, int *from, int n)
{
#pragma acc kernels
    if (n > 0) {
        for (int i = 0; i < n; i++)
            to[i] += from[i];
        n *= 2;
    }
    CHECK(n, 2 * N);
}

static void own_variables_need_no_clause(void)
{
#pragma acc kernels default(none) copy(b)
    {
        int offset = 3, squares[4];
        for (int i = 0; i < 4; i++)
            squares[i] = i * i;
        for (int step = 0; step < 4; step++) // remark: the host runs it
            for (int i = 0; i < N; i++)
                b[i] = squares[step] + offset;
    }
    CHECK(b[N - 1], 12);
}

int main(void)
{
    int grid[3][20] = {{1}}, steps[3][20] = {{0}, {2}, {3}};
    needs_hoisting(30, 40);
    variable_lengths(3, 20, grid, steps);
    CHECK(grid[2][0], 6);
    scalars(N);
    other_ways_to_a_scalar();
    headers_that_cannot_be_counted(N, 250);
#pragma acc data copy(a)
    test_is_made_once(a + N, a, N);
    CHECK(a[N + 1], 50 + 53);
    own_variables_need_no_clause();
    return failures != 0;
}
