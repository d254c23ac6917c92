// provides: ferry_omp_get_device_num ferry_omp_get_num_devices ferry_omp_get_initial_device
// provides: ferry_omp_get_default_device
#include "../device.h"

extern const struct {
    int device_num, num_devices, default_device;
} __ferry_environment;

int ferry_omp_get_device_num(void) { return __ferry_environment.device_num; }
int ferry_omp_get_num_devices(void) { return __ferry_environment.num_devices; }
int ferry_omp_get_initial_device(void) { return __ferry_environment.num_devices; }
int ferry_omp_get_default_device(void) { return __ferry_environment.default_device; }
