// flags: -fopenacc
// Gang, worker and vector loops nested through a routine, with state and
// reductions at each level and sequential code between them.
#include "check.h"

enum { G = 5, W = 7, V = 131 };

#pragma acc routine vector
long row_sum(const int *row, int bias)
{
    long sum = bias;
#pragma acc loop vector reduction(+: sum)
    for (int v = 0; v < V; v++)
        sum += row[v];
    return sum;
}

int main(void)
{
    static int cube[G][W][V];
    long plane[G], total = 0;
    int visits[G] = {0};
#pragma acc parallel loop gang num_workers(4) vector_length(32) copyout(plane) copy(cube, visits) reduction(+: total)
    for (int g = 0; g < G; g++) {
        long sum = 0;
        int base = ++visits[g] * g;
#pragma acc loop worker reduction(+: sum)
        for (int w = 0; w < W; w++) {
#pragma acc loop vector
            for (int v = 0; v < V; v++)
                cube[g][w][v] = base + w + v;
            sum += row_sum(cube[g][w], 1);
        }
        plane[g] = sum;
        total += sum;
    }
    long expected_total = 0;
    for (int g = 0; g < G; g++) {
        long expected = W + W * V * g + V * W * (W - 1) / 2 + W * V * (V - 1) / 2;
        CHECK(visits[g], 1);
        CHECK(plane[g], expected);
        expected_total += expected;
    }
    CHECK(total, expected_total);
    return failures != 0;
}
