// Both libraries have the same names, and their variables must start afresh at each loading.
int factor = FACTOR, ballast[4096];
extern int calls;
#pragma omp declare target(factor, ballast, calls)

int scale(int value)
{
#pragma omp target map(value)
    {
        value = value * factor++ + ballast[7]++;
        calls++;
    }
    return value;
}
