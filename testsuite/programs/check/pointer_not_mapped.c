// flags: -fopenmp
// devices: sim
// env: FERRY_CHECK=0
// The mended form runs first, and must be silent.
int main(void)
{
    static double first[8], second[8];
    struct { double *values; } a = {first}, b = {second};
#pragma omp target map(a, a.values[:8])
    a.values[2] = 1;
#pragma omp target map(b)
    b.values[2] = 1;
}

// fails: pointer_not_mapped.c:12: illegal write of 8 bytes at
// stderr: the address is host memory that was never mapped
// stderr: block (0, 0, 0), thread (0, 0, 0)
