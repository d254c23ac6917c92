// flags: -fopenmp
// Data-sharing clauses and reductions, on plain, combined and nested constructs.
#include <stdint.h>
#include "both.h"

enum { N = 40 };

struct range {
    int low, high;
};
#pragma omp declare reduction(widen: struct range: \
    omp_out = (struct range){omp_in.low < omp_out.low ? omp_in.low : omp_out.low, \
                             omp_in.high > omp_out.high ? omp_in.high : omp_out.high}) \
    initializer(omp_priv = omp_orig)
#pragma omp declare reduction(merge: int: omp_out += omp_in)

static int mine = 1;
#pragma omp threadprivate(mine)

static void copies(void)
{
    volatile int length = 5;
    int n = length, row[n], seed = 3, scratch = 8, total = 0;
    row[n - 1] = 10;
#pragma omp parallel num_threads(3) default(none) firstprivate(row, seed, n) private(scratch) shared(total) \
    proc_bind(spread) allocate(align(64): seed)
    {
        int chosen;
        row[n - 1] += seed++;
#pragma omp single copyprivate(chosen) private(scratch)
        chosen = scratch = 100;
#pragma omp scope firstprivate(seed) reduction(+: total) nowait
        total += row[n - 1] + chosen + seed++;
#pragma omp barrier
#pragma omp atomic
        total += (uintptr_t)&seed % 64 + seed - 4;
    }
    CHECK(total, 3 * 117);
    CHECK(row[n - 1] * 100 + seed * 10 + scratch, 1038);
#pragma omp parallel num_threads(2) default(firstprivate) if(seed > 5) reduction(+: total)
    total += ++seed;
#pragma omp parallel num_threads(2) default(private)
    seed = 0;
    CHECK(total * 10 + seed, 3553);
}

static void reductions(void)
{
    int bins[6] = {0}, *part = bins, all = 1, any = 0, odd = 0, mask = -1, shadowed = 1, merged = 0;
    double product = 1, least = 99;
    struct range range = {20, 20};
#pragma omp parallel for simd num_threads(3) schedule(simd: static) reduction(+: part[1:4]) reduction(&&: all) \
    reduction(||: any) reduction(^: odd) reduction(&: mask) reduction(*: product) reduction(min: least) \
    reduction(widen: range)
    for (int i = 0; i < N; i++) {
        part[1 + i % 4]++;
        all = all && i < N;
        any = any || i == 17;
        odd ^= i < 3;
        mask &= ~(1 << i % 4);
        product *= i % 10 ? 1 : 2;
        least = i + 2 < least ? i + 2 : least;
        range.low = i < range.low ? i : range.low;
        range.high = i > range.high ? i : range.high;
    }
    CHECK(bins[0] + bins[4] + bins[5], N / 4);
    CHECK(all + any + odd + mask, 3 - 16);
    CHECK(product + least, 18);
    CHECK(range.low * 100 + range.high, N - 1);
    {
#pragma omp declare reduction(merge: int: omp_out *= omp_in) initializer(omp_priv = 1)
#pragma omp parallel num_threads(3) reduction(merge: shadowed)
        shadowed *= 2;
    }
#pragma omp parallel sections num_threads(2) reduction(merge: merged)
    {
        merged += 2;
#pragma omp section
        merged += 3;
    }
    CHECK(shadowed * 10 + merged, 85);
}

static void binding(void)
{
    int hits[N] = {0}, sum = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp loop reduction(+: sum) order(reproducible: concurrent)
        for (int i = 0; i < N; i++)
            sum += ++hits[i];
#pragma omp loop bind(thread)
        for (int i = 0; i < N; i++) {
#pragma omp atomic
            hits[i] += 10;
        }
#pragma omp barrier
#pragma omp masked
#pragma omp loop
        for (int i = 0; i < N; i++)
            hits[i] += 100;
    }
    CHECK(sum, N);
    for (int i = 0; i < N; i++)
        CHECK(hits[i], 131);
}

static void allocation(void)
{
    int block[3] = {1, 2, 3};
#pragma omp allocate(block) allocator(omp_default_mem_alloc) align(128)
#pragma omp assume holds(block[0] > 0) no_parallelism
    CHECK((uintptr_t)block % 128 + block[2], 3);
}

static void mark(int *row)
{
#pragma omp loop bind(parallel)
    for (int i = 0; i < 10; i++)
        row[i] = -1;
}

static void leagues(void)
{
    int seed = 2, sum = 0, last = 0, teams = 0, threads = 0, owners[N], rows[4] = {0};
#pragma omp target teams distribute parallel for simd firstprivate(seed) lastprivate(last) reduction(+: sum)
    for (int i = 0; i < N; i++)
        sum += last = i * seed;
    CHECK(sum * 100 + last, 156078);
#pragma omp target map(from: owners, teams, threads) thread_limit(2)
#pragma omp teams num_teams(3:3) thread_limit(5) firstprivate(seed)
    {
        seed += omp_get_team_num();
#pragma omp distribute dist_schedule(static, 4)
        for (int i = 0; i < N; i++)
            owners[i] = seed;
#pragma omp parallel num_threads(4)
        if (omp_get_team_num() + omp_get_thread_num() == 0)
            teams = omp_get_num_teams(), threads = omp_get_num_threads();
    }
    CHECK(teams == 3 && threads <= 2, 1);
    for (int i = 0; i < N; i++)
        CHECK(owners[i], 2 + i / 4 % 3);
#pragma omp target teams loop
    for (int row = 0; row < 4; row++) {
        int total = 0;
#pragma omp loop bind(parallel) reduction(+: total)
        for (int i = 0; i < N; i++)
            total += row;
        rows[row] = total;
    }
    CHECK(rows[3], 3 * N);
#pragma omp target teams loop
    for (int row = 0; row < 4; row++)
        mark(&owners[10 * row]);
    for (int i = 0; i < N; i++)
        CHECK(owners[i], -1);
    sum = 0;
#pragma omp teams num_teams(2) reduction(+: sum)
#pragma omp loop reduction(+: sum)
    for (int i = 0; i < N; i++)
        sum += i;
    CHECK(sum, 780);
    // The region's own copy gets the result.
#pragma omp target
#pragma omp parallel reduction(+: sum)
    sum++;
    CHECK(sum, 780);
}

int main(void)
{
    ON_BOTH(copies);
    ON_BOTH(reductions);
    ON_BOTH(binding);
    ON_BOTH(allocation);
    leagues();
    int sum = 0;
    mine = 7;
#pragma omp parallel num_threads(3) copyin(mine) reduction(+: sum) severity(warning) message("few") safesync
    sum += mine++;
    CHECK(sum * 10 + mine, 218);
    return failures != 0;
}
