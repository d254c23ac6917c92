// Ordinary numerical kernels, which the tests check and the speed example times.
#include <stdint.h>

#define KERNEL extern "C" __global__ void
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)
#define STRIDE (gridDim.x * blockDim.x)

template <typename T> __device__ void add_block(T *total, T mine)
{
    __shared__ T partial[32];
    for (int distance = 16; distance > 0; distance /= 2)
        mine += __shfl_down_sync(~0u, mine, distance);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = mine;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < blockDim.x / 32; warp++)
            mine += partial[warp];
        atomicAdd(total, mine);
    }
}

KERNEL triad(long n, double *__restrict__ a, const double *__restrict__ b, const double *__restrict__ c, double s)
{
    long i = X;
    if (i < n)
        a[i] = b[i] + s * c[i];
}

KERNEL dot(int n, const double *x, const double *y, double *total)
{
    double sum = 0;
    for (int i = X; i < n; i += STRIDE)
        sum += x[i] * y[i];
    add_block(total, sum);
}

KERNEL matmul(int n, const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c)
{
    int i = Y, j = X;
    if (i >= n || j >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
    c[i * n + j] = sum;
}

KERNEL nbody(int n, const float4 *__restrict__ bodies, float *__restrict__ force)
{
    int i = X;
    if (i >= n)
        return;
    float4 me = bodies[i];
    float sum = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float r2 = dx * dx + dy * dy + dz * dz + 1e-3f;
        sum += dx * (other.w / (r2 * sqrtf(r2)));
    }
    force[i] = sum;
}

KERNEL mandelbrot(int side, int *steps)
{
    int row = Y, col = X, step = 0;
    if (row >= side || col >= side)
        return;
    double cx = -2.0 + 2.6 * col / side, cy = -1.3 + 2.6 * row / side, x = 0, y = 0;
    while (step < 200 && x * x + y * y <= 4) {
        double next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        step++;
    }
    steps[row * side + col] = step;
}

KERNEL spmv(int rows, const int *start, const int *column, const double *value, const double *x, double *y)
{
    int row = X;
    if (row >= rows)
        return;
    double sum = 0;
    for (int k = start[row], end = start[row + 1]; k < end; k++)
        sum += value[k] * x[column[k]];
    y[row] = sum;
}

KERNEL histogram(int n, const double *sample, int *bins)
{
    for (int i = X; i < n; i += STRIDE)
        atomicAdd(&bins[(int)(sample[i] * 1023)], 1);
}

KERNEL montecarlo(int walkers, unsigned long long *total)
{
    unsigned long long count = 0;
    for (int w = X; w < walkers; w += STRIDE) {
        uint32_t state = w + 1;
        int position = 0;
        for (int step = 0; step < 64; step++) {
            state += step;
            state = (state ^ state >> 16) * 0x45d9f3bu;
            state ^= state >> 16;
            position += state & 1 ? 1 : -1;
        }
        count += abs(position) > 8;
    }
    add_block(total, count);
}

// NVIDIA's math library is the widest sample of instructions that there is.
KERNEL math(int n, const double *in, double *out)
{
    int i = X;
    if (i >= n)
        return;
    double x = in[i];
    float f = x;
    double results[] = {exp(x),  log(x),  sin(x),  cos(x * 1e12),   pow(x, 2.5),   atan(x),  cbrt(x),  fmod(1e9, x),
                        expf(f), logf(f), sinf(f), cosf(f * 1e12f), powf(f, 2.5f), atanf(f), tanhf(f), hypotf(f, 3)};
    for (int k = 0; k < 16; k++)
        out[16 * i + k] = results[k];
}
