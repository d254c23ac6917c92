/* The nearest of many centres to each point, through a private array, and the total distance. */
#include "bench.h"

enum { DIMENSIONS = 8 };

double assign(int n, const float *points, int centres, const float *centre, int *label)
{
    double total = 0;
#pragma omp target teams distribute parallel for SIMD reduction(+: total)
#pragma acc parallel loop reduction(+: total) present(points[:n * DIMENSIONS], centre[:centres * DIMENSIONS], label[:n])
    for (int i = 0; i < n; i++) {
        float point[DIMENSIONS], least = 1e30f;
        for (int d = 0; d < DIMENSIONS; d++)
            point[d] = points[i * DIMENSIONS + d];
        int nearest = 0;
        for (int c = 0; c < centres; c++) {
            float distance = 0;
            for (int d = 0; d < DIMENSIONS; d++) {
                float gap = point[d] - centre[c * DIMENSIONS + d];
                distance += gap * gap;
            }
            if (distance < least)
                least = distance, nearest = c;
        }
        label[i] = nearest;
        total += least;
    }
    return total;
}

int main(int argc, char **argv)
{
    int n = 200003 * scale(argc, argv), centres = 50, *label = malloc(n * sizeof *label);
    float *points = malloc(n * DIMENSIONS * sizeof *points), *centre = malloc(centres * DIMENSIONS * sizeof *centre);
    for (int i = 0; i < n * DIMENSIONS; i++)
        points[i] = uniform();
    for (int i = 0; i < centres * DIMENSIONS; i++)
        centre[i] = uniform();
    double sum = 0;
#pragma omp target data map(to: points[:n * DIMENSIONS], centre[:centres * DIMENSIONS]) map(from: label[:n])
#pragma acc data copyin(points[:n * DIMENSIONS], centre[:centres * DIMENSIONS]) copyout(label[:n])
    TIMED(sum = 100 * assign(n, points, centres, centre, label))
    CHECKSUM(sum, label, n);
    return report(sum);
}
