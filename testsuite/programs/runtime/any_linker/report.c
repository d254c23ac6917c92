// What the device lacks, or gets from the runtime, must not leave a shared library with undefined symbols.
#include <omp.h>
#include <stdio.h>

void report(void)
{
#pragma omp target
    printf("%d\n", omp_get_device_num());
#pragma omp target
    fclose(fopen("report", "w"));
}
