// Kernels for control flow, synchronisation, state spaces and system calls.
#include <assert.h>
#include <stdio.h>

#define KERNEL extern "C" __global__ void
#define FUNCTION __device__ __noinline__
#define X (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL coordinates(unsigned *out)
{
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    out[block * blockDim.x * blockDim.y * blockDim.z + thread] = block << 16 | thread << 5 | lane;
}

struct Triple {
    char small;
    double real;
    int list[3];
};

FUNCTION int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
FUNCTION int twice(int n) { return 2 * n; }
FUNCTION int square(int n) { return n * n; }
FUNCTION void bump(int *n) { ++*n; }
FUNCTION Triple rotate(Triple t, int i)
{
    bump(&t.list[i % 3]);
    return {(char)-t.small, t.real / 2, {t.list[1], t.list[2], t.list[0]}};
}
FUNCTION int sum_below(int n)
{
    int *numbers = (int *)alloca((n + 1) * sizeof(int)), sum = 0;
    for (int i = 0; i < n; i++)
        numbers[i] = i, bump(numbers + i);
    while (n--)
        sum += numbers[n];
    return sum;
}

__device__ int (*functions[])(int) = {fibonacci, twice, square};
__device__ int primes[] = {2, 3, 5, 7};
__device__ int *third_prime = &primes[2];
__constant__ short weights[] = {-1, 10, -100};

KERNEL calls(int *out)
{
    int i = X;
    Triple t = rotate({(char)i, 2.0 * i, {1, 2, 3}}, i);
    out[4 * i] = functions[i % 3](i % 12);
    out[4 * i + 1] = t.small + (int)t.real * 1000 + t.list[0] * 100 + t.list[1] * 10 + t.list[2];
    out[4 * i + 2] = sum_below(i % 9);
    out[4 * i + 3] = *third_prime * weights[i % 3];
}

KERNEL warp_exchange(unsigned *out)
{
    unsigned lane = threadIdx.x, *mine = out + 9 * lane;
    mine[0] = __shfl_up_sync(~0u, lane, 3, 8);
    mine[1] = __shfl_down_sync(~0u, lane, 3, 16);
    mine[2] = __shfl_xor_sync(~0u, lane, 5);
    mine[3] = __shfl_sync(~0u, lane, 2, 4);
    mine[4] = __ballot_sync(~0u, lane % 3 == 0);
    mine[5] = __all_sync(~0u, lane < 31) + 2 * __any_sync(~0u, lane == 31);
    mine[6] = __match_any_sync(~0u, lane / 8);
    mine[7] = __reduce_add_sync(lane < 16 ? 0xffff : 0xffff0000, lane);
    // The two halves meet although they run different instructions.
    if (lane % 2)
        mine[8] = __shfl_xor_sync(~0u, twice(lane), 1);
    else
        mine[8] = 1000 + __shfl_xor_sync(~0u, square(lane), 1);
}

KERNEL reconverge(unsigned *masks, int *sink)
{
    for (int round = 0; round < 4; round++) {
        masks[32 * round + threadIdx.x] = __activemask();
        if ((threadIdx.x + round) % 3 == 0)
            continue;
        for (int k = 0; k < threadIdx.x; k++)
            sink[threadIdx.x] += fibonacci(k % 5);
    }
}

KERNEL reverse_block(int *values, int *votes)
{
    extern __shared__ int staged[];
    staged[threadIdx.x] = values[X];
    int odd = __syncthreads_count(values[X] % 2);
    values[X] = staged[blockDim.x - 1 - threadIdx.x];
    votes[blockIdx.x] = odd + 1000 * __syncthreads_or(X == 3) + 2000 * __syncthreads_and(X < 70);
}

// Warp 0 produces and warp 1 consumes, while the others have left.
KERNEL named_barriers(int *out)
{
    __shared__ int slot[32];
    int lane = threadIdx.x % 32;
    for (int round = 0; round < 5 && threadIdx.x < 64; round++)
        if (threadIdx.x < 32) {
            slot[lane] = round * lane;
            asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            out[lane] += slot[lane];
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
}

KERNEL locked_count(int *lock, volatile int *count)
{
    while (atomicCAS(lock, 0, 1) != 0) {}
    *count += 1;
    __threadfence();
    atomicExch(lock, 0);
}

// The threads of the whole grid go one by one, last first.
KERNEL take_turns(volatile int *turn, int *order)
{
    int mine = gridDim.x * blockDim.x - 1 - X;
    while (*turn != mine)
        __nanosleep(20);
    order[mine] = X;
    __threadfence();
    *turn = mine + 1;
}

KERNEL atomics(int *words, double *real)
{
    int i = X;
    atomicMin(words, 50 - i), atomicMax(words + 1, i - 50), atomicOr(words + 2, 1 << i % 20), atomicXor(words + 3, i);
    atomicInc((unsigned *)words + 4, 6), atomicDec((unsigned *)words + 5, 6), atomicAdd((float *)words + 6, 0.5f);
    unsigned long long seen = 0, assumed;
    do {
        assumed = seen;
        seen = atomicCAS((unsigned long long *)real, assumed, __double_as_longlong(__longlong_as_double(assumed) + i));
    } while (seen != assumed);
}

KERNEL heap(int *out)
{
    int n = X + 1, *numbers = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n; i++)
        numbers[i] = twice(i);
    out[X] = numbers[n - 1] + (malloc(1 << 30) != nullptr);
    free(numbers);
}

KERNEL print(int n) { printf("<%d|%-5s|%.2f|%lld|%#x|%c|%%|%*d>\n", n, "ab", 2.5f, 1ll << 40, 255, 'z', 4, 7); }

KERNEL check_positive(int n) { assert(n > 0); }
