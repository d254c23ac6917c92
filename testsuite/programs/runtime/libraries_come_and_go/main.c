// Two libraries are loaded and unloaded in turn while another thread offloads. Results are right and memory stays flat.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

enum { ROUNDS = 1000 };

int calls;
#pragma omp declare target(calls)
static int done, wrong_in_thread;

static void *offload(void *unused)
{
    for (int value = 0; !__atomic_load_n(&done, __ATOMIC_RELAXED); value++) {
        int doubled;
#pragma omp target map(from: doubled)
        doubled = 2 * (value & 0xffff);
        wrong_in_thread += doubled != 2 * (value & 0xffff);
    }
    return unused;
}

static int use(const char *path, int value)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return puts(dlerror()), -1;
    value = ((int (*)(int))dlsym(library, "scale"))(value);
    dlclose(library);
    return value;
}

static long heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static long resident_pages(void)
{
    long pages = -1;
    FILE *file = fopen("/proc/self/statm", "r");
    return fscanf(file, "%*d %ld", &pages), fclose(file), pages;
}

int main(void)
{
    long wrong = 0, heap = 0, pages = 0;
    pthread_t thread;
    pthread_create(&thread, 0, offload, 0);
    for (int round = 0; round < ROUNDS; round++) {
        wrong += use("./three.so", round) != 3 * round;
        wrong += use("./five.so", round) != 5 * round;
        if (round == ROUNDS / 10)
            heap = heap_in_use(), pages = resident_pages();
    }
    heap = heap_in_use() - heap, pages = resident_pages() - pages;
    __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    pthread_join(thread, 0);
#pragma omp target update from(calls)
    if (wrong || wrong_in_thread || calls != 2 * ROUNDS || heap > 256 * 1024 || pages > 1024)
        return printf("%ld and %d wrong, %d calls, %ld more bytes, %ld more pages\n", wrong, wrong_in_thread, calls, heap, pages), 1;
    return 0;
}
