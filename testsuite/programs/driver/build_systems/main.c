#include "check.h"

long sum_with_openacc(int n);
long sum_with_openmp(int n);

int main(void)
{
    CHECK(sum_with_openacc(100), 4950);
    CHECK(sum_with_openmp(100), 4950);
    return failures != 0;
}
