// Solves Laplace's equation by Jacobi iteration. Each MPI rank keeps a band of rows on a device of its own.
//
//     OMPI_CC=ferrycc mpicc -O2 -fopenacc jacobi_mpi.c -o jacobi
//     mpirun -n 4 ./jacobi [SIZE [STEPS]]
#include <math.h>
#include <mpi.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

// The ranks on a node share out its devices.
static void choose_device(void)
{
    MPI_Comm node;
    int local_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    int devices = acc_get_num_devices(acc_device_nvidia);
    if (devices > 0)
        acc_set_device_num(local_rank % devices, acc_device_nvidia);
}

// Rows `first` to `first + rows - 1` of the starting grid.
static double *new_grid(int first, int rows, int n)
{
    double *grid = malloc(sizeof *grid * rows * n);
    if (!grid) {
        perror("jacobi");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < n; j++)
            grid[i * n + j] = sin(0.1 * (first + i)) * cos(0.2 * j);
    return grid;
}

// Sends row `out` to one neighbour, and receives row `in` from the other.
static void shift_halo(double *grid, int n, int out, int to, int in, int from)
{
#pragma acc update self(grid[out * n : n]) if (to != MPI_PROC_NULL)
    MPI_Sendrecv(grid + out * n, n, MPI_DOUBLE, to, 0, grid + in * n, n, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
#pragma acc update device(grid[in * n : n]) if (from != MPI_PROC_NULL)
}

// Relaxes a band of `rows` rows, which has a halo row on each side. Returns the largest change of the last step.
static double solve_band(double *grid, int rows, int n, int steps, int above, int below)
{
    double change = 0, *next = new_grid(0, rows + 2, n);
#pragma acc data copy(grid[: (rows + 2) * n]) create(next[: (rows + 2) * n])
    for (int step = 0; step < steps; step++) {
#pragma acc parallel loop collapse(2)
        for (int i = 1; i <= rows; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] = (grid[(i - 1) * n + j] + grid[(i + 1) * n + j] +
                                   grid[i * n + j - 1] + grid[i * n + j + 1]) / 4;
        change = 0;
#pragma acc parallel loop collapse(2) reduction(max : change)
        for (int i = 1; i <= rows; i++)
            for (int j = 1; j < n - 1; j++) {
                change = fmax(change, fabs(next[i * n + j] - grid[i * n + j]));
                grid[i * n + j] = next[i * n + j];
            }
        shift_halo(grid, n, 1, above, rows + 1, below);
        shift_halo(grid, n, rows, below, 0, above);
    }
    free(next);
    return change;
}

// The whole problem, with neither MPI nor directives.
static double *solve_serially(int n, int steps)
{
    double *grid = new_grid(0, n, n), *next = new_grid(0, n, n);
    for (int step = 0; step < steps; step++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                next[i * n + j] = (grid[(i - 1) * n + j] + grid[(i + 1) * n + j] +
                                   grid[i * n + j - 1] + grid[i * n + j + 1]) / 4;
        double *old = grid;
        grid = next, next = old;
    }
    free(next);
    return grid;
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int n = argc > 1 ? atoi(argv[1]) : 256, steps = argc > 2 ? atoi(argv[2]) : 100;
    if (n < ranks + 2 || n > 40000) {
        fprintf(stderr, "jacobi: the size must be from %d to 40000\n", ranks + 2);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    choose_device();

    // This rank's upper halo is row `first` of the whole grid.
    int first = (n - 2) * rank / ranks, rows = (n - 2) * (rank + 1) / ranks - first;
    double *band = new_grid(first, rows + 2, n);
    double change = solve_band(band, rows, n, steps, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                               rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL);
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    double *serial = solve_serially(n, steps);
    int wrong = 0;
    for (int k = 0; k < (rows + 2) * n; k++)
        wrong += !(fabs(band[k] - serial[first * n + k]) < 1e-12);
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("ranks: %d, last change: %.6f, values unlike the serial answer: %d\n", ranks, change, wrong);

    free(band);
    free(serial);
    MPI_Finalize();
    return wrong != 0;
}
