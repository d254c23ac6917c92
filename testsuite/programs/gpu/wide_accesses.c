// flags: -fopenmp
// A struct's members move together if its array happens to be aligned, and one at a time if it is not.
// ptx: ld\.global\.v4\.f32
// ptx: st\.global\.v4\.f32
#include "check.h"

enum { N = 50 };

struct point { float x, y, z, w; };

static void turn(int n, struct point *points)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++) {
        struct point *p = &points[i];
        float x = p->x, y = p->y, z = p->z, w = p->w;
        p->x = y, p->y = z, p->z = w, p->w = x;
    }
}

int main(void)
{
    _Alignas(16) float data[4 * N + 4];
    for (int skew = 0; skew < 4; skew++) {
        for (int i = 0; i < 4 * N; i++)
            data[skew + i] = i;
#pragma omp target data map(data)
        turn(N, (struct point *)(data + skew));
        for (int i = 0; i < 4 * N; i++)
            CHECK(data[skew + i], i / 4 * 4 + (i + 1) % 4);
    }
    return failures != 0;
}
