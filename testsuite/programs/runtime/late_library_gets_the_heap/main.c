// Device code that allocates gets more than the driver's small heap, even if it is loaded after other kernels have run.
#include <dlfcn.h>
#include <stddef.h>

int main(void)
{
    size_t size = 0;
#pragma omp target map(size)
    size = 12 << 20;
    int (*can_allocate)(size_t) = (int (*)(size_t))dlsym(dlopen("./plugin.so", RTLD_NOW), "can_allocate");
    return !can_allocate(size);
}
