#include <stdlib.h>

int can_allocate(size_t size)
{
    void *volatile block;
#pragma omp target map(from: block)
    free(block = malloc(size));
    return block != 0;
}
