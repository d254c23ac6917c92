// flags: -fopenacc -fopenmp
// A remark names each access that neighbouring lanes make far apart.
#include "check.h"

enum { N = 40 };
static int from[N][N], to[N][N], flat[N * N];

int main(void)
{
    from[3][5] = 7;
#pragma acc parallel loop gang
    for (int i = 0; i < N; i++)
#pragma acc loop vector
        for (int j = 0; j < N; j++)
            to[i][j] = from[j][i]; // remark: this access will not coalesce: neighbouring lanes differ in 'j'
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
        flat[i * N] = to[5][i]; // remark: this access will not coalesce: neighbouring lanes differ in 'i'
    CHECK(flat[3 * N], 7);
    return failures != 0;
}
