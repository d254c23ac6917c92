// ferrycc -O2 -fopenacc --run saxpy.c
#include <openacc.h>
#include <stdio.h>

enum { N = 1000000 };
static float x[N], y[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        x[i] = i % 10, y[i] = 1;

    double sum = 0;
#pragma acc parallel loop copyin(x) copy(y) reduction(+ : sum)
    for (int i = 0; i < N; i++) {
        y[i] += 2 * x[i];
        sum += y[i];
    }

    const char *device = acc_get_property_string(0, acc_get_device_type(), acc_property_name);
    printf("sum = %.0f on %s\n", sum, device);
    return sum != 10.0 * N;
}
