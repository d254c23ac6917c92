// flags: -fopenmp
// Loop forms, and the values that loops hand back.
#include <limits.h>
#include "both.h"

enum { N = 37 };

#define COUNT(expected, ...)                                           \
    do {                                                               \
        int count = 0;                                                 \
        _Pragma("omp parallel for num_threads(3) reduction(+: count)") \
        for (__VA_ARGS__)                                              \
            count++;                                                   \
        CHECK(count, expected);                                        \
    } while (0)

static void counts(void)
{
    volatile int three = 3;
    int step = three, cells[N];
    COUNT(5, int i = INT_MAX - 5; i < INT_MAX; i++);
    COUNT(3, int i = INT_MIN; i < INT_MAX / 2; i += 1 << 30);
    COUNT(3, long i = LONG_MAX; i > LONG_MIN / 2; i -= 1L << 62);
    COUNT(4, unsigned long i = ULONG_MAX - 4; i != ULONG_MAX; i++);
    COUNT(4, unsigned i = UINT_MAX; i > UINT_MAX - 10; i -= step);
    COUNT(255, unsigned char i = 255; i > 0; i--);
    COUNT(0, int i = 5; i <= 4; i = step + i);
    COUNT(13, int *p = cells; cells + N > p; p += step);
}

static void results(void)
{
    int i, j, last = -1, both = 5, stride = 10, cells[2 * N], *cursor = cells;
#pragma omp parallel for num_threads(3) schedule(dynamic, 2) lastprivate(i, last, both) firstprivate(both)
    for (i = 0; i < N; i += 2) {
        last = i * i;
        both += i == 36;
    }
    CHECK(i * 10000 + last, 381296);
    CHECK(both, 6);
#pragma omp parallel for num_threads(3) schedule(static, 4) linear(stride: 3) linear(cursor: step(2))
    for (int k = 0; k < N; k++) {
        *cursor = stride;
        stride += 3;
        cursor += 2;
    }
    CHECK(cells[2 * 20] * 1000 + stride, 70121);
    CHECK(cursor - cells, 2 * N);
#pragma omp simd collapse(2) safelen(8) simdlen(4) nontemporal(cells)
    for (i = 0; i < 4; i++)
        for (j = 9; j > 0; j -= 2)
            cells[i * 10 + j] = 0;
    CHECK(i * 100 + j, 399);
    volatile int none = 0;
    int bound = none;
#pragma omp simd aligned(cursor: 4) if(simd: bound)
    for (i = 7; i < bound; i++)
        cursor[i] = 0;
    CHECK(i, 7);
}

static void triangles(void)
{
    int pairs = 0, last = -1, number = 0, numbers[N][N];
    // The last row is empty.
#pragma omp parallel for num_threads(8) collapse(2) reduction(+: pairs) lastprivate(last)
    for (int i = 0; i < 8; i++)
        for (int j = i + 1; j < 8; j++) {
            pairs++;
            last = i * 10 + j;
        }
    CHECK(pairs * 100 + last, 2867);
#pragma omp parallel for num_threads(3) collapse(2) linear(number)
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= i; j++)
            numbers[i][j] = number++;
    CHECK(numbers[20][3] * 1000 + number, 213703);
}

static void conditional_results(void)
{
    int found = -1, untouched = 4, owners[N];
#pragma omp parallel for num_threads(3) schedule(static, 2) lastprivate(conditional: found, untouched)
    for (int i = 0; i < N; i++) {
        owners[i] = omp_get_thread_num();
        if (i % 10 == 3)
            found = i;
    }
    CHECK(found * 10 + untouched, 334);
    for (int i = 0; i < N; i++)
        CHECK(owners[i], i / 2 % 3);
#pragma omp parallel sections num_threads(3) lastprivate(conditional: found)
    {
        for (volatile int i = 0; i < 300; i++)
            found = 1;
#pragma omp section
        found = 2;
#pragma omp section
        if (untouched != 4)
            found = 3;
    }
    CHECK(found, 2);
}

static void scans(void)
{
    int sum = 100, most = 0, sums[N], maxima[N];
#pragma omp parallel for num_threads(3) reduction(inscan, +: sum)
    for (int i = 0; i < N; i++) {
        sum = i;
#pragma omp scan inclusive(sum)
        sums[i] = sum;
    }
    CHECK(sums[10] * 1000 + sum, 155766);
#pragma omp simd reduction(inscan, max: most)
    for (int i = 0; i < N; i++) {
        maxima[i] = most;
#pragma omp scan exclusive(most)
        most = i * 7 % 10;
    }
    CHECK(maxima[1] * 1000 + maxima[4] * 100 + maxima[5] * 10 + most, 789);
}

static void append(int *list, int *count, int value)
{
#pragma omp ordered simd
    list[(*count)++] = value;
}

static void ordering(void)
{
    int order[N], count = 0, paths[6][6], chain[N];
#pragma omp parallel num_threads(3)
    {
#pragma omp for ordered schedule(guided) nowait
        for (int i = 0; i < N; i++) {
#pragma omp ordered threads
            order[count++] = i;
        }
#pragma omp for ordered(2) schedule(monotonic: dynamic)
        for (int i = 0; i < 6; i++)
            for (int j = 0; j < 6; j++) {
#pragma omp ordered depend(sink: i - 1, j) depend(sink: i, j - 1)
                paths[i][j] = i && j ? paths[i - 1][j] + paths[i][j - 1] : 1;
#pragma omp ordered depend(source)
            }
#pragma omp for ordered(1) schedule(runtime)
        for (int i = N - 1; i >= 0; i--) {
#pragma omp ordered doacross(sink: omp_cur_iteration - 1)
            chain[i] = i == N - 1 ? 0 : chain[i + 1] + 1;
#pragma omp ordered doacross(source:)
        }
    }
    CHECK(paths[5][5] * 100 + chain[0], 25236);
#pragma omp simd
    for (int i = 0; i < N; i++) {
#pragma omp ordered simd
        order[--count] -= N - 1 - i;
    }
    for (int i = 0; i < N; i++)
        CHECK(order[i], 0);
#pragma omp simd
    for (int i = 0; i < N; i++)
        append(order, &count, i);
    CHECK(count * 100 + order[20], 3720);
}

static void transformations(void)
{
    long trace = 0;
#pragma omp tile sizes(2, 2)
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            trace = trace * 10 + 3 * i + j + 1;
    CHECK(trace, 124536789);
    trace = 0;
#pragma omp interchange permutation(2, 1)
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 3; j++)
            trace = trace * 10 + 3 * i + j + 1;
#pragma omp reverse
    for (int i = 1; i < 6; i += 2)
        trace = trace * 10 + i;
#pragma omp unroll full
    for (int i = 8; i < 10; i++)
        trace = trace * 10 + i;
    CHECK(trace, 14253653189);
    int owners[7][5] = {0}, pairs[N];
#pragma omp parallel for num_threads(3) schedule(static, 1) collapse(2)
#pragma omp tile sizes(3, 2)
    for (int i = 6; i >= 0; i--)
        for (unsigned j = 0; j != 5; j++)
            owners[i][j] += 1 + omp_get_thread_num();
    for (int i = 0; i < 35; i++)
        CHECK(owners[i / 5][i % 5], 1 + i % 5 / 2);
#pragma omp parallel for num_threads(3) schedule(static, 1)
#pragma omp unroll partial(2)
    for (int i = 0; i < N; i++)
        pairs[i] = i % 2 ? pairs[i - 1] : omp_get_thread_num();
    for (int i = 0; i < N; i++)
        CHECK(pairs[i], i / 2 % 3);
}

int main(void)
{
    ON_BOTH(counts);
    ON_BOTH(results);
    ON_BOTH(triangles);
    ON_BOTH(conditional_results);
    ON_BOTH(scans);
    ON_BOTH(ordering);
    ON_BOTH(transformations);
    int found = -1;
#pragma omp target teams distribute parallel for lastprivate(conditional: found)
    for (int i = 0; i < N; i++)
        if (i % 10 == 3)
            found = i;
    CHECK(found, 33);
    return failures != 0;
}
