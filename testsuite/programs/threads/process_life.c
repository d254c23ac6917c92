// The pool outlives short-lived threads and fork(), leaks no threads, and lets a region call exit().
// flags: -fopenmp
// devices: host
// env: OMP_STACKSIZE=40M
// exit: 42
#include <assert.h>
#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *count_members(void *threads)
{
    long members = 0;
#pragma omp parallel num_threads((long)threads) reduction(+: members)
#pragma omp for schedule(dynamic)
    for (int i = 0; i < omp_get_num_threads(); i++)
        members++;
    assert(members == (long)threads);
    return 0;
}

static int live_threads(void)
{
    int entries = 0;
    DIR *folder = opendir("/proc/self/task");
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries - 2;
}

__attribute__((noinline)) static void use_much_stack(void)
{
    volatile char bytes[32 << 20];
    bytes[0] = 1;
}

int main(void)
{
    count_members((void *)64);
    assert(omp_pause_resource_all(omp_pause_hard) == 0);
    while (live_threads() > 1)
        usleep(1000);
    for (int round = 0; round < 30; round++) {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], 0, count_members, (void *)3);
        count_members((void *)2);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], 0);
    }
    assert(live_threads() <= 2 + 3 * 3);

    if (fork() == 0) {
        pthread_t thread;
        pthread_create(&thread, 0, count_members, (void *)3);
        count_members((void *)4);
        _exit(pthread_join(thread, 0));
    }
    int status;
    assert(wait(&status) > 0 && status == 0);

#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == 1) {
        use_much_stack();
        exit(42);
    }
}
