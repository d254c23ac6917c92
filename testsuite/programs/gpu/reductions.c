// flags: -fopenmp
// Small and large elements, fixed and dynamic arrays, across teams, threads and lanes.
#include "check.h"

enum { N = 3001, ROWS = 9 };

struct best { double value; int index; };
struct tally { int counts[40]; };

static void add_tally(struct tally *into, const struct tally *from)
{
    for (int i = 0; i < 40; i++)
        into->counts[i] += from->counts[i];
}

#pragma omp declare reduction(better: struct best: omp_out = omp_in.value > omp_out.value ? omp_in : omp_out) \
    initializer(omp_priv = {-1, -1})
#pragma omp declare reduction(+: struct tally: add_tally(&omp_out, &omp_in)) initializer(omp_priv = {0})

int main(int argc, char **argv)
{
    struct best best = {-1, -1};
    struct tally tally = {0};
    int length = 4 + argc, bins[7] = {100}, section[8] = {0}, *part = section + 1;
    char parity = 0;
    _Bool all = 1;
    short least = 5;
    __int128 wide = 0;
#pragma omp target teams distribute parallel for num_teams(5) reduction(better: best) reduction(^: parity) \
    reduction(&&: all) reduction(min: least) reduction(+: wide, tally, bins, part[:length])
    for (int i = 0; i < N; i++) {
        if (i * 7 % N > best.value)
            best = (struct best){i * 7 % N, i};
        parity ^= 1, all = all && i != 2999, least = -i < least ? -i : least, wide += (__int128)1 << 64;
        tally.counts[i % 40]++, bins[i % 7]++, part[i % length]++;
    }
    CHECK(best.value, N - 1);
    CHECK(best.index * 7 % N, N - 1);
    CHECK(parity + 2 * all, 1);
    CHECK(least, 1 - N);
    CHECK(wide >> 64, N);
    CHECK(tally.counts[0] + 100 * tally.counts[39], 76 + 7500);
    CHECK(bins[0] + 1000 * bins[6], 529 + 428000);
    CHECK(section[0] + section[1] + 1000 * section[5] + section[6], 601 + 600000);

    int rows[ROWS][2];
    long total = 0;
#pragma omp target teams distribute map(from: rows) reduction(+: total)
    for (int r = 0; r < ROWS; r++) {
        int pair[2] = {r, 0};
        long sum = 0;
#pragma omp parallel for reduction(+: pair, sum)
        for (int i = 0; i < 10; i++) {
            int inner = i, odd[2] = {0};
#pragma omp simd reduction(+: inner, odd)
            for (int j = 0; j < 45; j++)
                inner += r, odd[j % 2]++;
            pair[0] += odd[0], pair[1] += odd[1], sum += inner;
        }
        rows[r][0] = pair[0], rows[r][1] = pair[1], total += sum;
    }
    for (int r = 0; r < ROWS; r++)
        CHECK(1000 * rows[r][0] + rows[r][1], 1000 * (r + 230) + 220);
    CHECK(total, 45 * ROWS + 450 * 36);
    return failures != 0;
}
