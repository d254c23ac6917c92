// flags: -fopenacc -ldl
// devices: offload
// Cargo puts another copy of the simulator on the library path.
// env(sim): LD_LIBRARY_PATH=
// A CUDA library's work on the default stream needs no wait before a region or a copy uses its result.
#include <dlfcn.h>
#include <stddef.h>

int main(void)
{
    char bytes[256] = {0};
    int sum = 0;
#pragma acc data copy(bytes)
    {
        void *driver = dlopen("libferry_ptxsim.so", RTLD_NOW | RTLD_NOLOAD);
        driver = driver ? driver : dlopen("libcuda.so.1", RTLD_NOW);
        int (*fill)(void *, unsigned char, size_t, void *stream) = dlsym(driver, "cuMemsetD8Async");
#pragma acc host_data use_device(bytes)
        fill(bytes, 2, sizeof bytes, NULL);
#pragma acc parallel loop reduction(+: sum)
        for (int i = 0; i < 256; i++)
            sum += bytes[i];
#pragma acc host_data use_device(bytes)
        fill(bytes, 7, sizeof bytes, NULL);
    }
    return sum != 512 || bytes[255] != 7;
}
