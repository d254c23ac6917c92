#include "check.h"
#include <dlfcn.h>

int main(void)
{
#pragma omp parallel num_threads(2)
    {
        int (*sum_of_numbers)(void) = dlsym(dlopen("./libferry_part.so", RTLD_NOW), "sum_of_numbers_by_ferry");
        CHECK(sum_of_numbers(), 6);
    }
    return failures != 0;
}
