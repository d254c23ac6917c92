typedef int step(int);

#pragma omp begin declare target
static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x; }
step *initial = twice, *chosen;
#pragma omp end declare target

void choose(void)
{
#pragma omp target
    chosen = square;
}

int apply_chosen(int x)
{
#pragma omp target map(x)
    x = chosen(x);
    return x;
}
