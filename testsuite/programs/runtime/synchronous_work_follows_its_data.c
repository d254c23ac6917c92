// flags: -fopenacc
// Without any wait, a synchronous region, update or copy back sees what queued regions did to its data.
#include "check.h"

enum { N = 32 };

static void add_later(int *data, int amount, int queue)
{
#pragma acc parallel loop present(data[0:N]) async(queue)
    for (int i = 0; i < N; i++)
        data[i] += amount;
}

int main(void)
{
    int a[N] = {0}, b[N] = {0};
#pragma acc data copy(a, b)
    {
        add_later(a, 1, 1);
        add_later(b, 2, 2);
#pragma acc parallel loop
        for (int i = 0; i < N; i++)
            a[i] = 10 * (a[i] + b[i]);
        add_later(a, 4, 3);
#pragma acc update self(a[5:1])
        CHECK(a[5], 34);
        add_later(b, 5, 1);
    }
    CHECK(a[0], 34);
    CHECK(b[0], 7);
    return failures != 0;
}
