/* Binary searches in a sorted table: every step reads a place of its own. */
#include "bench.h"

void look_up(int n, const float *key, int size, const float *table, int *found)
{
#pragma omp target teams distribute parallel for SIMD
#pragma acc parallel loop present(key[:n], table[:size], found[:n])
    for (int i = 0; i < n; i++) {
        int low = 0, high = size;
        while (low < high) {
            int middle = (low + high) / 2;
            if (table[middle] < key[i])
                low = middle + 1;
            else
                high = middle;
        }
        found[i] = low;
    }
}

int main(int argc, char **argv)
{
    int n = 500009 * scale(argc, argv), size = 100003;
    float *key = malloc(n * sizeof *key), *table = malloc(size * sizeof *table);
    int *found = malloc(n * sizeof *found);
    for (int i = 0; i < size; i++)
        table[i] = i + uniform();
    for (int i = 0; i < n; i++)
        key[i] = size * uniform();
#pragma omp target data map(to: key[:n], table[:size]) map(from: found[:n])
#pragma acc data copyin(key[:n], table[:size]) copyout(found[:n])
    TIMED(look_up(n, key, size, table, found))
    double sum = 0;
    CHECKSUM(sum, found, n);
    return report(sum);
}
