// flags: -fopenmp
// The stack has room for large variables where the driver cannot size it: under recursion, and behind a pointer.
#pragma omp begin declare target
static int last_of_many(int seed)
{
    volatile int many[6000];
    many[5999] = seed;
    return many[5999];
}

static int descend(int depth, int (*leaf)(int)) { return depth ? 1 + descend(depth - 1, leaf) * depth : leaf(5); }
#pragma omp end declare target

int main(void)
{
    int result = 3;
#pragma omp target map(result)
    {
        int (*volatile leaf)(int) = last_of_many;
        result = descend(result, leaf);
    }
    return result != 40;
}
