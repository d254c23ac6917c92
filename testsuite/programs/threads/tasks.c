// Tasks are complete where they must be, however many, deep or late they are.
// flags: -fopenmp
// devices: host
// env: OMP_MAX_TASK_PRIORITY=9
#include "check.h"
#include <omp.h>
#include <stdint.h>
#include <unistd.h>

static long count;

static void add_one(void) { __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED); }

static long fib(int n)
{
    long a = n, b = 0;
    if (n >= 2) {
#pragma omp task shared(a) final(n < 5) priority(n == 12)
        a = fib(n - 1);
#pragma omp task shared(b) if (n % 4)
        b = fib(n - 2);
#pragma omp taskwait
    }
    return a + b;
}

static void chain(int left)
{
    add_one();
    if (left > 1) {
#pragma omp task
        chain(left - 1);
    }
}

static void run(void)
{
    CHECK(fib(20), 6765);
    count = 0;
#pragma omp taskgroup
    chain(200000);
    CHECK(count, 200000);

    long sum = 0, product[2] = {1, 1};
#pragma omp taskgroup task_reduction(+: sum) task_reduction(*: product[:2])
    for (int i = 1; i <= 12; i++) {
#pragma omp task in_reduction(+: sum) in_reduction(*: product[:2])
        {
            product[i % 2] *= i;
#pragma omp task in_reduction(+: sum)
            sum += i;
        }
    }
    CHECK(sum, 78);
    CHECK(product[0] * product[1], 479001600);
#pragma omp taskloop reduction(+: sum) grainsize(7)
    for (int i = 1000; i > 0; i -= 3)
        sum += i;
    CHECK(sum, 78 + 167167);

    struct { _Alignas(256) char bytes[1000]; } large = {{[999] = 5}};
#pragma omp task firstprivate(large)
    CHECK((uintptr_t)&large % 256 + large.bytes[999] + omp_in_explicit_task(), 6);
    large.bytes[999] = 0;

    count = 0;
    for (int i = 0; i < 300000; i++) {
#pragma omp task
        add_one();
    }
}

int main(void)
{
    for (int threads = 1; threads <= 4; threads *= 2) {
        long sum = 0, members = 0;
#pragma omp parallel num_threads(threads)
#pragma omp masked
        run();
        CHECK(count, 300000);
#pragma omp parallel num_threads(threads) reduction(task, +: members)
        {
#pragma omp task in_reduction(+: members)
            members++;
#pragma omp for reduction(task, +: sum)
            for (int i = 0; i < 100; i++) {
#pragma omp task in_reduction(+: sum)
                sum += i;
            }
        }
        CHECK(members, threads);
        CHECK(sum, 4950);
    }

    // Workers that have finished and gone to sleep come back for tasks.
    count = 0;
#pragma omp parallel num_threads(3)
#pragma omp masked
    {
        usleep(20000);
        for (int i = 0; i < 3; i++) {
#pragma omp task
            for (add_one(); __atomic_load_n(&count, __ATOMIC_RELAXED) < 3;)
                usleep(100);
        }
    }
    return failures != 0;
}
