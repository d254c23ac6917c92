// The simulator, but shutting down at exit as NVIDIA's driver does.
#include <dlfcn.h>
#include <stdlib.h>

enum { DEINITIALIZED = 4 };
static int has_ended;

static void end(void) { has_ended = 1; }
__attribute__((constructor)) static void start(void) { atexit(end); }

#define FORWARD(name)                                                                             \
    int name(long a, long b, long c, long d)                                                      \
    {                                                                                             \
        int (*own)(long, long, long, long) = dlsym(dlopen("libferry_ptxsim.so", RTLD_NOW), #name); \
        return has_ended ? DEINITIALIZED : own(a, b, c, d);                                       \
    }

FORWARD(cuCtxSetCurrent)
FORWARD(cuDevicePrimaryCtxRelease_v2)
FORWARD(cuEventCreate)
FORWARD(cuMemcpyDtoHAsync_v2)
FORWARD(cuMemFree_v2)
FORWARD(cuMemFreeHost)
FORWARD(cuModuleUnload)
FORWARD(cuStreamDestroy_v2)
FORWARD(cuStreamSynchronize)
