// The user's constructor and destructor offload too, and see the images of files that come later in the link.
#include <omp.h>
#include <stdlib.h>

int charge(int units);
#pragma omp declare target(charge)

static int works(void)
{
    int cost = 0;
#pragma omp target map(from: cost)
    cost = omp_is_initial_device() ? 0 : charge(7);
    return cost == 42;
}

static int worked_early;
__attribute__((constructor)) static void early(void) { worked_early = works(); }
__attribute__((destructor)) static void late(void) { if (!works()) _Exit(2); }

int main(void)
{
    return !(worked_early && works());
}
