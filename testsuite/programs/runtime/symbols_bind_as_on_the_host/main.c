// Device symbols bind as the host's do: static, weak, hidden, interposed, and from an archive.
#include <omp.h>
#include "check.h"
#define OWN 1
#include "region.h"

#pragma omp begin declare target
__attribute__((weak)) int chosen = -1;
__attribute__((weak)) int choose(void) { return -1; }
int interposed(void) { return 100; }
int secret(void) { return 7; }
int from_archive(void), count_in_library(void);
extern int shared_total;
#pragma omp end declare target
int strong_own(void), library_region(void);

int main(void)
{
    int got[6];
    CHECK(own_on_device(), 1);
    CHECK(strong_own(), 2);
    CHECK(library_region(), 100 + 30 + 1);
#pragma omp target map(from: got)
    {
        got[0] = chosen, got[1] = choose(), got[2] = omp_is_initial_device() ? 13 : from_archive();
        got[3] = count_in_library(), got[4] = shared_total++, got[5] = secret();
    }
    int expected[6] = {11, 12, 13, 2, 51, 7};
    for (int i = 0; i < 6; i++)
        CHECK(got[i], expected[i]);
    CHECK(library_region(), 100 + 30 + 3);
#pragma omp target update from(shared_total)
    CHECK(shared_total, 53);
    return failures != 0;
}
