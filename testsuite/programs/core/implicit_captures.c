// flags: -fopenmp
// What a target region gets for a variable in no map clause: a scalar by value,
// an aggregate both ways, a pointer translated if its target is mapped. A
// firstprivate aggregate is a private copy of the host's value, even if mapped.
#include "check.h"

struct pair { double a; int b; };

int main(void)
{
    int scalar = 1, aggregate[4] = {1, 2, 3, 4}, mapped[4] = {0}, *inside = &mapped[2];
    struct pair private = {1.5, 2};
    double seen = 0, after = 0;
#pragma omp target data map(mapped) map(to: private)
    {
        private.a = 2.5;
#pragma omp target firstprivate(private) map(from: seen)
        {
            seen = private.a + private.b;
            private.b = 100;
            aggregate[3] = ++scalar;
            *inside = 7;
        }
#pragma omp target map(from: after)
        after = private.b;
    }
    CHECK(scalar, 1);
    CHECK(aggregate[3], 2);
    CHECK(mapped[2], 7);
    CHECK(seen, 4.5);
    CHECK(after, 2);
    CHECK(private.b, 2);
    return failures != 0;
}
