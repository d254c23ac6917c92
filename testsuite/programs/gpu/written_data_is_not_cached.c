// flags: -fopenmp
// Without `restrict` the two pointers may be one, as they are here.
// ptx-not: ld\.global\.nc
#include "check.h"

static void twice(int n, int *out, const int *in)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
        out[i] = in[i] + 1;
        out[i] = in[i] + 1;
    }
}

int main(void)
{
    int data[100] = {0};
#pragma omp target data map(data)
    twice(100, data, data);
    CHECK(data[99], 2);
    return failures != 0;
}
