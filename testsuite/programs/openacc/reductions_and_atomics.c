// Each operator, each kind of variable, and each level that a reduction can span.
// flags: -fopenacc
#include <complex.h>
#include "check.h"

enum { N = 200, M = 40 };

static void operators(void)
{
    int sum = 1, all = 1, any = 0;
    double product = 3, least = 5;
    signed char most = -100;
    unsigned and = ~0u, or = 0, xor = 0;
    float complex z = I;
#pragma acc parallel loop reduction(+: sum, z) reduction(*: product) reduction(min: least) reduction(max: most) \
    reduction(&: and) reduction(|: or) reduction(^: xor) reduction(&&: all) reduction(||: any)
    for (int i = 0; i < N; i++) {
        sum += i, z += 1, product *= i % 50 ? 1 : 2;
        least = least < i + 2 ? least : i + 2;
        most = most > -i % 90 - 7 ? most : -i % 90 - 7;
        and &= ~(1u << i % 4), or |= 1u << i % 5, xor ^= i + 1;
        all = all && i != 150, any = any || i == 199;
    }
    CHECK(sum, 1 + N * (N - 1) / 2);
    CHECK(z == N + I, 1);
    CHECK(product, 48);
    CHECK(least, 2);
    CHECK(most, -7);
    CHECK(and, ~15u);
    CHECK(or, 31);
    CHECK(xor, N);
    CHECK(all + 2 * any, 2);
}

static void spans(void)
{
    int counts[4] = {0}, rows[N] = {0}, total = 0;
    struct { int a; double b; } pair = {1, 1};
#pragma acc parallel
#pragma acc loop gang reduction(+: total, counts, pair)
    for (int i = 0; i < N; i++) {
        counts[i % 4]++, pair.a++, pair.b += 2;
#pragma acc loop worker reduction(+: total)
        for (int j = 0; j < 3; j++)
#pragma acc loop vector reduction(+: total)
            for (int k = 0; k < M; k++)
                total++;
    }
    CHECK(total, N * 3 * M);
    CHECK(counts[3], N / 4);
    CHECK(pair.a + pair.b, 2 + 3 * N);

    // The inner loop's section moves with the outer loop, so the two cannot be collapsed.
#pragma acc parallel loop independent
    for (int i = 0; i < N; i++)
#pragma acc loop independent reduction(+: rows[i:1])
        for (int j = 0; j < M; j++)
            rows[i] += i;
    CHECK(rows[N - 1], (N - 1) * M);

#pragma acc serial reduction(max: total)
    total = 1;
    CHECK(total, N * 3 * M);
}

static void atomics(void)
{
    int next = 0, owners[N] = {0}, flag = 0, fixed = 7, seen[N];
    double sum = 0;
#pragma acc parallel loop copy(next, flag, sum, fixed)
    for (int i = 0; i < N; i++) {
        int ticket;
#pragma acc atomic capture
        ticket = next++;
#pragma acc atomic update
        owners[ticket] += 1;
#pragma acc atomic
        sum = sum + 0.5;
#pragma acc atomic write
        flag = 3;
#pragma acc atomic read
        seen[i] = fixed;
    }
    for (int i = 0; i < N; i++)
        CHECK(owners[i] + seen[i], 8);
    CHECK(next + flag + sum, N + 3 + N / 2);
}

int main(void)
{
    operators();
    spans();
    atomics();
    return failures != 0;
}
