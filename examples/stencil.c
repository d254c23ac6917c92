// ferrycc -O2 -fopenmp --run stencil.c
#include <omp.h>
#include <stdio.h>

enum { N = 256, STEPS = 20 };
static double grid[2][N][N];

int main(void)
{
    grid[0][N / 2][N / 2] = 1000; // a hot spot, whose heat spreads

#pragma omp target data map(grid)
    for (int step = 0; step < STEPS; step++) {
        int from = step % 2, to = 1 - from;
#pragma omp target teams loop collapse(2)
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                grid[to][i][j] = (grid[from][i - 1][j] + grid[from][i + 1][j] +
                                  grid[from][i][j - 1] + grid[from][i][j + 1]) / 4;
    }

    printf("centre = %.3f on the %s\n", grid[STEPS % 2][N / 2][N / 2], omp_get_num_devices() ? "device" : "host");
}
