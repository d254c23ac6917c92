// flags: -fopenacc
// In a kernels region the compiler finds the parallel loops itself, with bounds and
// strides read from captured variables. Each loop's comment gives the verdict that
// -fopt-info must report on that line.
#include <stdlib.h>
#include "check.h"

struct shape { int rows, cols; };

static void shift(int n, double *to, const double *from)
{
#pragma acc kernels present(to[0:n], from[0:n])
    for (int i = 0; i < n; i++) // remark: unless a test at run time finds
        to[i] = from[i] + 1;
}

int main(void)
{
    struct shape s = {37, 53};
    int n = s.rows * s.cols;
    double *restrict a = malloc(n * sizeof *a), *restrict b = calloc(n, sizeof *b), sum = 0;
#pragma acc kernels copyout(a[0:n]) copy(b[0:n])
    {
        for (int i = 0; i < s.rows; i++) // remark: loop is parallel
            for (int j = 0; j < s.cols; j++) // remark: loop is parallel
                a[i * s.cols + j] = j + 1;
        for (int i = 1; i < s.rows; i++) // remark: loop is sequential
            for (int j = 0; j < s.cols; j++) // remark: loop is parallel
                b[i * s.cols + j] = b[(i - 1) * s.cols + j] + a[i * s.cols + j];
        for (int i = 0; i < n; i++) // remark: loop is parallel
            sum += b[i];
        for (int i = 1; i < n; i++) // remark: loop is sequential
            a[i] += a[i - 1];
    }
    int row = s.cols * (s.cols + 1) / 2;
    CHECK(b[n - 1], (s.rows - 1) * s.cols);
    CHECK(sum, row * s.rows * (s.rows - 1) / 2);
    CHECK(a[n - 1], row * s.rows);

    double *c = calloc(2000, sizeof *c);
#pragma acc data copy(c[0:2000])
    {
        shift(1000, c + 1000, c);
        shift(999, c + 1, c);
    }
    CHECK(c[1999], 1);
    CHECK(c[999], 999);
    return failures != 0;
}
