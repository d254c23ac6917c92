// Every form of loop runs each iteration once, and gangs keep their own state.
// flags: -fopenacc -g
#include <openacc.h>
#include <string.h>
#include "check.h"

enum { N = 37, M = 21 };
static int hits[N][M];

static void expect_hits(int line, int expected)
{
    int wrong = 0;
    for (int i = 0; i < N * M; i++)
        wrong += hits[i / M][i % M] != expected;
    CHECK(wrong ? line : 0, 0);
    memset(hits, 0, sizeof hits);
}

#define PRAGMA(text) _Pragma(#text)
#define NEST(outer, inner)                     \
    PRAGMA(acc outer)                          \
    for (int i = 0; i < N; i++)                \
        PRAGMA(acc loop inner)                 \
        for (int j = M - 1; j >= 0; j--)       \
            hits[i][j]++;                      \
    expect_hits(__LINE__, 1)

static void shapes(int size)
{
    NEST(parallel loop gang worker num_workers(size) vector_length(32), vector);
    NEST(parallel loop worker, seq);
    NEST(parallel loop seq, gang(static: 2));
    NEST(parallel loop auto, independent);
    NEST(parallel loop gang(dim: 2) num_gangs(2, size), gang vector);
    NEST(kernels loop gang(num: size) worker(2), vector(length: 64));
    NEST(serial loop gang, vector);
#pragma acc parallel loop tile(4, *)
    for (int i = 0; i < N; i++)
        for (int j = 0; j < M; j++) {
#pragma acc cache(readonly: hits[i:1][j:1])
            hits[i][j]++;
        }
#pragma acc parallel loop collapse(force: 2)
    for (int i = 0; i < N; i++) {
        int *row = hits[i];
        for (int j = 0; j < M; j++)
            row[j]++;
    }
    expect_hits(__LINE__, 2);
}

static void sizes_on_loops(int size)
{
    int gangs = 0;
#pragma acc parallel reduction(+: gangs)
    {
        gangs++;
#pragma acc loop gang(size)
        for (int i = 0; i < N * M; i++)
            hits[i / M][i % M]++;
    }
    CHECK(gangs, size);
    expect_hits(__LINE__, 1);
}

static void state_of_gangs(void)
{
    int a[N], b[N], sum = 5, scratch[2], start[2] = {10, 20};
    // Each gang has its own 'sum', and can read it once the vector loop has ended.
#pragma acc parallel num_gangs(4)
    {
#pragma acc loop vector reduction(+: sum)
        for (int j = 0; j < M; j++)
            sum += j;
#pragma acc loop gang(static: *)
        for (int i = 0; i < N; i++)
            a[i] = sum + i;
#pragma acc loop gang(static: *)
        for (int i = 0; i < N; i++)
            b[i] = a[i];
    }
    CHECK(b[N - 1], 5 + M * (M - 1) / 2 + N - 1);
    CHECK(sum, 5);

    // 'scratch' looks like a recurrence, yet the gangs must still share the loop out.
#pragma acc parallel num_gangs(4) private(scratch) firstprivate(start)
    {
        start[1] += start[0];
#pragma acc loop
        for (int i = 0; i < N; i++) {
            scratch[0] = i;
            b[i] += scratch[0] + start[1];
        }
    }
    for (int i = 0; i < N; i++)
        CHECK(b[i], a[i] + i + 30);
    CHECK(start[1], 20);
}

static void scalars_that_only_look_private(int key)
{
    int a[N * M] = {0}, found = -1;
    float where = -1;
#pragma acc parallel loop copy(found, where)
    for (int i = 0; i < N * M; i++)
        if (i == key) {
            where = found = i;
            a[found] = where;
        }
    CHECK(found + where + a[key], 3 * key);

#pragma acc parallel num_gangs(2)
    {
        int t, *alias = &t;
#pragma acc loop gang
        for (int i = 0; i < N; i++)
            t = i, a[i] = t + *alias;
    }
    CHECK(a[N - 1], 2 * N - 2);
}

#pragma acc routine vector
static int row_sum(const int *row)
{
    int sum = 0;
#pragma acc loop vector reduction(+: sum)
    for (int j = 0; j < M; j++)
        sum += row[j];
    return sum;
}

#pragma acc routine worker
static void add_to_row(int *row, int amount)
{
#pragma acc loop
    for (int j = 0; j < M; j++)
        row[j] += amount;
}

static void add_to_all(int (*rows)[M])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < M; j++)
            rows[i][j]++;
}
#pragma acc routine(add_to_all) seq

#pragma acc routine gang nohost
static void add_by_gangs(int (*rows)[M])
{
#pragma acc loop gang
    for (int i = 0; i < N; i++)
        add_to_row(rows[i], 2);
}

#pragma acc routine seq
int on_device(void) { return 2; }
#pragma acc routine seq bind(on_device)
int by_name(void) { return 1; }
#pragma acc routine seq device_type(nvidia) bind("on_device")
int by_text(void) { return 1; }

static void routines(void)
{
    int total = 0, bound;
#pragma acc parallel num_gangs(3)
    add_by_gangs(hits);
#pragma acc serial copyout(bound)
    add_to_all(hits), bound = by_name() + by_text();
#pragma acc parallel loop reduction(+: total)
    for (int i = 0; i < N; i++)
        total += row_sum(hits[i]);
    CHECK(total, 3 * N * M);
    CHECK(bound, acc_get_device_type() == acc_device_host ? 2 : 4);
    expect_hits(__LINE__, 3);
}

int main(void)
{
    shapes(3);
    sizes_on_loops(5);
    state_of_gangs();
    scalars_that_only_look_private(100);
    routines();
    return failures != 0;
}
