// flags: -fopenacc -pthread
// levels: 2
// devices: offload
// Threads move arrays of many sizes at random, synchronously and on shared queues, and hold the results against a
// model of both memories. An argument multiplies the number of steps.
#include <openacc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include "check.h"

enum { THREADS = 3, ARRAYS = 12, STEPS = 1500 };

struct array {
    int length, count, queue;
    unsigned *data, *host_model, *device_model;
};

static int steps = STEPS;

static void copy(unsigned *to, const unsigned *from, int start, int length)
{
    memcpy(to + start, from + start, length * sizeof *to);
}

static void add_on_device(struct array *array, int start, int length, unsigned amount, int queue)
{
    unsigned *data = array->data, amounts[2] = {amount, 1};
    length = length < 40 ? length : 40;
#pragma acc parallel loop copy(data[start:length]) firstprivate(amounts) async(queue) wait(array->queue)
    for (int i = start; i < start + length; i++)
        data[i] += amounts[0];
    for (int i = start; i < start + length; i++)
        (array->count ? array->device_model : array->host_model)[i] += amount;
}

static void step(struct array *array, unsigned *seed)
{
    unsigned *data = array->data;
    int all = array->length, start = rand_r(seed) % all, length = 1 + rand_r(seed) % (all - start);
    int queue = rand_r(seed) % 2 ? array->queue : rand_r(seed) % 3 ? rand_r(seed) % 4 : acc_async_sync;
    switch (rand_r(seed) % 7) {
    case 0:
#pragma acc enter data copyin(data[0:all]) async(queue) wait(array->queue)
        if (array->count++ == 0)
            copy(array->device_model, array->host_model, 0, all);
        break;
    case 1:
    case 2:
#pragma acc exit data copyout(data[start:length]) async(queue) wait(array->queue)
        if (array->count && --array->count == 0)
            copy(array->host_model, array->device_model, start, length);
        break;
    case 3:
#pragma acc update device(data[start:length]) if_present async(queue) wait(array->queue)
        copy(array->device_model, array->host_model, start, length);
        break;
    case 4:
#pragma acc update self(data[start:length]) if_present async(queue) wait(array->queue)
        if (array->count)
            copy(array->host_model, array->device_model, start, length);
        break;
    case 5:
        add_on_device(array, start, length, rand_r(seed), queue);
        break;
    default:
        acc_wait(array->queue);
        CHECK(memcmp(data, array->host_model, all * sizeof *data), 0);
        data[start] = array->host_model[start] = rand_r(seed);
        queue = acc_async_sync;
    }
    array->queue = queue;
}

static void *run(void *number)
{
    unsigned seed = (size_t)number;
    struct array arrays[ARRAYS];
    for (int i = 0; i < ARRAYS; i++) {
        int length = i < ARRAYS - 2 ? 1 + i * i * i : 30000;
        arrays[i] = (struct array){length, 0, acc_async_sync, calloc(length, 4), calloc(length, 4), calloc(length, 4)};
    }
    for (int i = 0; i < steps; i++)
        step(&arrays[rand_r(&seed) % ARRAYS], &seed);
    acc_wait_all();
    return 0;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    steps *= argc > 1 ? atoi(argv[1]) : 1;
    run(0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], 0, run, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], 0);
    return failures != 0;
}
