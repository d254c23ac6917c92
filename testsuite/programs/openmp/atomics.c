// flags: -fopenmp
// Every form of the atomic construct, and the other ways to exclude or order threads.
#include "both.h"

enum { N = 100 };

static int next(int *counter) { return (*counter)++; }

static int mirrored(int index) { return 1 - index; }

static void updates(void)
{
    int sum = 0, flipped = 0, bits = 0, truncated = 0;
    unsigned char small = 0;
    long doubled = 1;
    float mixed = 0;
    double real = 0;
    __int128 wide = 0;
    _Complex double turned = 1;
    int cells[N + 1], *cursor = cells;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < N; i++) {
#pragma omp atomic
        sum += i;
#pragma omp atomic update seq_cst
        flipped = 7 - flipped;
#pragma omp atomic hint(omp_sync_hint_contended)
        bits = 1 << i % 8 | bits;
#pragma omp atomic relaxed
        truncated += 1.75;
#pragma omp atomic
        small -= 3;
#pragma omp atomic acq_rel
        doubled <<= i < 40;
#pragma omp atomic
        mixed = mixed + 0.5;
#pragma omp atomic release
        real--;
#pragma omp atomic
        wide += (__int128)1 << 63;
#pragma omp atomic
        turned *= 1.0i;
#pragma omp atomic
        ++cursor;
    }
    CHECK(sum, N * (N - 1) / 2);
    CHECK(flipped, 0);
    CHECK(bits, 255);
    CHECK(truncated, N);
    CHECK(small, (unsigned char)(-3 * N));
    CHECK(doubled, 1L << 40);
    CHECK(mixed, N / 2);
    CHECK(real, -N);
    CHECK((long)(wide >> 63), N);
    CHECK(turned == 1, 1);
    CHECK(cursor - cells, N);
}

static void captures(void)
{
    int x = 5, v, calls = 0, cells[2] = {10, 20};
    double real;
#pragma omp atomic capture
    v = x++;
    CHECK(v * 100 + x, 506);
#pragma omp atomic capture
    real = x = 20 - x;
    CHECK(real * 100 + x, 1414);
#pragma omp atomic update capture
    { v = x; x /= 4; }
    CHECK(v * 100 + x, 1403);
#pragma omp atomic capture
    { x = x * 3; v = x; }
    CHECK(v * 100 + x, 909);
#pragma omp atomic capture
    { v = x; x = cells[1]; }
    CHECK(v * 100 + x, 920);
#pragma omp atomic capture
    v = cells[next(&calls)] += 2;
    CHECK(v * 100 + calls, 1201);
#pragma omp atomic write
    cells[1] = next(&calls);
#pragma omp atomic read acquire
    real = cells[1];
    CHECK(real * 100 + calls, 102);
#pragma omp atomic capture
    { cells[mirrored(1)] = cells[mirrored(1)] * 2; v = cells[mirrored(1)]; }
    CHECK(v * 100 + cells[0], 2424);
}

static void comparisons(void)
{
    int most = -1, winners = 0, owner = -1;
    double least = 1e9;
#pragma omp parallel for num_threads(4) reduction(+: winners)
    for (int i = 0; i < N; i++) {
        int won;
#pragma omp atomic compare
        if (most < i * 37 % N) { most = i * 37 % N; }
#pragma omp atomic compare weak
        least = i + 0.5 < least ? i + 0.5 : least;
#pragma omp atomic compare capture fail(seq_cst)
        { won = owner == -1; if (won) { owner = i; } }
        winners += won;
    }
    CHECK(most, N - 1);
    CHECK(least, 0.5);
    CHECK(winners, 1);
    int x = 1, v = 0, r;
#pragma omp atomic compare capture
    if (x == 1) { x = 2; } else { v = x; }
    CHECK(v * 10 + x, 2);
#pragma omp atomic compare capture
    { r = x == 1; if (r) { x = 3; } else { v = x; } }
    CHECK(r * 100 + v * 10 + x, 22);
#pragma omp atomic compare capture
    { v = x; x = x == 2 ? 4 : x; }
    CHECK(v * 10 + x, 24);
#pragma omp atomic compare capture
    { if (x > 3) { x = 3; } v = x; }
    CHECK(v * 10 + x, 33);
#pragma omp atomic compare capture
    v = x = x < 7 ? 7 : x;
    CHECK(v * 10 + x, 77);
}

static void exclusion(void)
{
    int plain = 0, named = 0, seen = 0, message = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        plain++;
#pragma omp critical(other) hint(omp_sync_hint_uncontended)
        named += 2;
#pragma omp masked filter(2)
        message = 9;
#pragma omp flush
#pragma omp flush(message)
#pragma omp flush acq_rel
#pragma omp barrier
#pragma omp master
        seen = message;
    }
    CHECK(plain * 100 + named * 10 + seen, 369);
}

int main(void)
{
    ON_BOTH(updates);
    ON_BOTH(captures);
    ON_BOTH(comparisons);
    ON_BOTH(exclusion);
    return failures != 0;
}
