/* Runs a benchmark with its CUDA kernel in place of its directives, on the same data and with the same checksum:

       ferrycc -O2 -fopenacc -c launch.c
       ferrycc -O2 -fopenacc -include replaceable.h ../kernels/NAME.c launch.o -lm
       YARDSTICK_PTX=kernels.ptx ./a.out

   The benchmark's data region still holds the arrays, so this also shares Ferry's context and memory with CUDA code. */
#include <dlfcn.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 256, MULTIPROCESSOR_COUNT = 16 };

static void *driver, *module, *kernel;
static unsigned striding_blocks;

static void check(int is_fine, const char *what)
{
    if (!is_fine) {
        fprintf(stderr, "yardstick: %s failed\n", what);
        _Exit(1);
    }
}

/* Calls a function of the driver that Ferry has loaded. */
#define CUDA(name, types, ...)                          \
    do {                                                \
        static int(*function) types;                    \
        function = function ?: dlsym(driver, #name);    \
        check(function && !function(__VA_ARGS__), #name); \
    } while (0)

static char *read_file(const char *path)
{
    char *text = NULL;
    size_t size;
    FILE *file = path ? fopen(path, "r") : NULL;
    check(file && getdelim(&text, &size, 0, file) > 0, "reading $YARDSTICK_PTX");
    fclose(file);
    return text;
}

/* Eight bytes on the device for a reduction's result. */
static void *total;

__attribute__((constructor)) static void start(void)
{
    const char *device = getenv("FERRY_DEVICE");
    int multiprocessors;
    check(acc_get_device_type() == acc_device_nvidia, "finding a GPU");
    total = acc_malloc(8);
    driver = dlopen(device && !strcmp(device, "sim") ? "libferry_ptxsim.so" : "libcuda.so.1", RTLD_NOW);
    check(driver != NULL, "opening the driver");
    CUDA(cuCtxSetCurrent, (void *), acc_get_current_cuda_context());
    CUDA(cuModuleLoadData, (void **, const char *), &module, read_file(getenv("YARDSTICK_PTX")));
    CUDA(cuDeviceGetAttribute, (int *, int, int), &multiprocessors, MULTIPROCESSOR_COUNT, 0);
    striding_blocks = 8 * multiprocessors;
}

__attribute__((destructor)) static void finish(void) { check(kernel != NULL, "replacing the benchmark's kernel"); }

static unsigned blocks(long count, int per_block) { return (count + per_block - 1) / per_block; }
static unsigned at_most(unsigned count, unsigned limit) { return count < limit ? count : limit ? limit : 1; }

/* A grid with a `y` has blocks of 32 by 8 threads. With a `result`, the kernel adds to `total`. */
static void launch(const char *name, unsigned x, unsigned y, void **arguments, void *result)
{
    if (!kernel)
        CUDA(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, name);
    if (result)
        CUDA(cuMemsetD8Async, (void *, unsigned char, size_t, void *), total, 0, 8, NULL);
    CUDA(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
         kernel, x, y ? y : 1, 1, y ? 32 : THREADS, y ? 8 : 1, 1, 0, NULL, arguments, NULL);
    if (result)
        CUDA(cuMemcpyDtoH_v2, (void *, void *, size_t), result, total, 8);
    else
        CUDA(cuStreamSynchronize, (void *), NULL);
}

#define ARGUMENTS(...) ((void *[]){__VA_ARGS__})
#define DEVICE(array) &(void *){acc_deviceptr((void *)(array))}
#define STRIDING(count) at_most(blocks(count, THREADS), striding_blocks)

void triad(long n, double *a, const double *b, const double *c, double s)
{
    launch("triad", blocks(n, THREADS), 0, ARGUMENTS(&n, DEVICE(a), DEVICE(b), DEVICE(c), &s), NULL);
}

double dots(int n, const double *x, const double *y, int rounds)
{
    double all = 0, sum;
    for (int r = 0; r < rounds; r++) {
        launch("dot", STRIDING(n), 0, ARGUMENTS(&n, DEVICE(x), DEVICE(y), &r, &total), &sum);
        all += sum;
    }
    return all;
}

double sweep(int n, const double *in, double *out)
{
    double change;
    unsigned x = blocks(n - 2, 32), y = at_most(blocks(n - 2, 8), striding_blocks / x);
    launch("jacobi", x, y, ARGUMENTS(&n, DEVICE(in), DEVICE(out), &total), &change);
    return change;
}

void matmul(int n, const float *a, const float *b, float *c)
{
    launch("matmul", blocks(n, 32), blocks(n, 8), ARGUMENTS(&n, DEVICE(a), DEVICE(b), DEVICE(c)), NULL);
}

void pull(int n, const void *bodies, float *force)
{
    launch("nbody", blocks(n, THREADS), 0, ARGUMENTS(&n, DEVICE(bodies), DEVICE(force)), NULL);
}

void price(int n, const double *spot, const double *strike, const double *years, double *call)
{
    void **arguments = ARGUMENTS(&n, DEVICE(spot), DEVICE(strike), DEVICE(years), DEVICE(call));
    launch("options", blocks(n, THREADS), 0, arguments, NULL);
}

void escape(int side, int *steps)
{
    launch("mandelbrot", blocks(side, 32), blocks(side, 8), ARGUMENTS(&side, DEVICE(steps)), NULL);
}

struct csr { int rows, entries; int *start, *column; double *value; };

void multiply(struct csr *m, const double *x, double *y)
{
    void **arguments = ARGUMENTS(&m->rows, DEVICE(m->start), DEVICE(m->column), DEVICE(m->value), DEVICE(x), DEVICE(y));
    launch("spmv", blocks(m->rows, THREADS), 0, arguments, NULL);
}

void count(int n, const float *sample, int *bins)
{
    launch("histogram", STRIDING(n), 0, ARGUMENTS(&n, DEVICE(sample), DEVICE(bins)), NULL);
}

long escaped(int walkers)
{
    long count;
    launch("montecarlo", STRIDING(walkers), 0, ARGUMENTS(&walkers, &total), &count);
    return count;
}
