#pragma omp begin declare target
int shared_total = 50;
static int count;
int count_in_library(void) { return ++count; }
__attribute__((weak)) int interposed(void) { return -100; }
__attribute__((visibility("hidden"))) int secret(void) { return 30; }
#pragma omp end declare target

int library_region(void)
{
    int value;
#pragma omp target map(from: value)
    shared_total++, value = interposed() + secret() + count_in_library();
    return value;
}
