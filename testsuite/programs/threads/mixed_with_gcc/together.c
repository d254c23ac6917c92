#include "check.h"

void count_by_gcc(int *), count_by_ferry(int *);
int sum_of_numbers_by_gcc(void);

int main(void)
{
    int count = 0;
#pragma omp parallel num_threads(3)
    {
        count_by_gcc(&count);
        count_by_ferry(&count);
        CHECK(sum_of_numbers_by_gcc(), 0);
    }
    CHECK(count, 6200);
    CHECK(sum_of_numbers_by_gcc(), 6);
    return failures != 0;
}
