/* The OpenACC 3.3 runtime library. The constants that GCC also has are the same there. */
#ifndef FERRY_OPENACC_H
#define FERRY_OPENACC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum acc_device_t {
    acc_device_current = -1,
    acc_device_none = 0,
    acc_device_default = 1,
    acc_device_host = 2,
    acc_device_multicore = 2,
    acc_device_not_host = 4,
    acc_device_nvidia = 5,
    acc_device_radeon = 8
} acc_device_t;

typedef enum acc_device_property_t {
    acc_property_memory = 1,
    acc_property_free_memory = 2,
    acc_property_shared_memory_support = 3,
    acc_property_name = 0x10001,
    acc_property_vendor = 0x10002,
    acc_property_driver = 0x10003
} acc_device_property_t;

typedef enum acc_async_t {
    acc_async_noval = -1,
    acc_async_sync = -2,
    acc_async_default = -3
} acc_async_t;

/* Devices. A lone int is a device number. */
int acc_get_num_devices(acc_device_t);
void acc_set_device_type(acc_device_t);
acc_device_t acc_get_device_type(void);
void acc_set_device_num(int, acc_device_t);
int acc_get_device_num(acc_device_t);
size_t acc_get_property(int, acc_device_t, acc_device_property_t);
const char *acc_get_property_string(int, acc_device_t, acc_device_property_t);
void acc_init(acc_device_t);
void acc_init_device(int, acc_device_t);
void acc_shutdown(acc_device_t);
void acc_shutdown_device(int, acc_device_t);
int acc_on_device(acc_device_t);

/* Queues. */
int acc_async_test(int __queue);
int acc_async_test_device(int __queue, int __device);
int acc_async_test_all(void);
int acc_async_test_all_device(int __device);
void acc_wait(int __queue);
void acc_wait_device(int __queue, int __device);
void acc_wait_async(int __queue, int __follower);
void acc_wait_device_async(int __queue, int __follower, int __device);
void acc_wait_all(void);
void acc_wait_all_device(int __device);
void acc_wait_all_async(int __follower);
void acc_wait_all_device_async(int __follower, int __device);
int acc_wait_any(int __count, int *__queues);
int acc_wait_any_device(int __count, int *__queues, int __device);
int acc_get_default_async(void);
void acc_set_default_async(int __queue);

/* Mapping. */
void *acc_copyin(void *__host, size_t);
void acc_copyin_async(void *__host, size_t, int __queue);
void *acc_create(void *__host, size_t);
void acc_create_async(void *__host, size_t, int __queue);
void acc_copyout(void *__host, size_t);
void acc_copyout_async(void *__host, size_t, int __queue);
void acc_copyout_finalize(void *__host, size_t);
void acc_copyout_finalize_async(void *__host, size_t, int __queue);
void acc_delete(void *__host, size_t);
void acc_delete_async(void *__host, size_t, int __queue);
void acc_delete_finalize(void *__host, size_t);
void acc_delete_finalize_async(void *__host, size_t, int __queue);
void acc_update_device(void *__host, size_t);
void acc_update_device_async(void *__host, size_t, int __queue);
void acc_update_self(void *__host, size_t);
void acc_update_self_async(void *__host, size_t, int __queue);
void acc_map_data(void *__host, void *__device, size_t);
void acc_unmap_data(void *__host);
void *acc_deviceptr(void *__host);
void *acc_hostptr(void *__device);
int acc_is_present(void *__host, size_t);
void acc_attach(void **__pointer);
void acc_attach_async(void **__pointer, int __queue);
void acc_detach(void **__pointer);
void acc_detach_async(void **__pointer, int __queue);
void acc_detach_finalize(void **__pointer);
void acc_detach_finalize_async(void **__pointer, int __queue);

/* Device memory. */
void *acc_malloc(size_t);
void acc_free(void *__device);
void acc_memcpy_to_device(void *__device, void *__host, size_t);
void acc_memcpy_to_device_async(void *__device, void *__host, size_t, int __queue);
void acc_memcpy_from_device(void *__host, void *__device, size_t);
void acc_memcpy_from_device_async(void *__host, void *__device, size_t, int __queue);
void acc_memcpy_device(void *__to, void *__from, size_t);
void acc_memcpy_device_async(void *__to, void *__from, size_t, int __queue);
void acc_memcpy_d2d(void *__to, void *__from, size_t, int __to_device, int __from_device);
void acc_memcpy_d2d_async(void *__to, void *__from, size_t, int __to_device, int __from_device, int __queue);

/* The names of earlier versions. */
void acc_async_wait(int __queue);
void acc_async_wait_all(void);
void *acc_pcopyin(void *__host, size_t);
void *acc_present_or_copyin(void *__host, size_t);
void *acc_pcreate(void *__host, size_t);
void *acc_present_or_create(void *__host, size_t);

/* For CUDA libraries. On the host these give null or 0. */
void *acc_get_current_cuda_device(void);
void *acc_get_current_cuda_context(void);
void *acc_get_cuda_stream(int __queue);
int acc_set_cuda_stream(int __queue, void *__stream);

#ifdef __cplusplus
}
#endif

#endif
