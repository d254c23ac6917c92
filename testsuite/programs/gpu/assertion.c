// flags: -fopenmp
// fails: Assertion `t != 2' failed
#include <assert.h>

int main(void)
{
    int out[4][50];
#pragma omp target teams distribute map(from: out)
    for (int t = 0; t < 4; t++) {
        assert(t != 2);
#pragma omp parallel for
        for (int i = 0; i < 50; i++)
            out[t][i] = i;
    }
}
