/* What `malloc` and the OpenMP allocators share. */
#pragma once
#include "../device.h"

/* The header in front of each block. */
struct allocation {
    void *start;
    size_t size;
};

INLINE struct allocation *allocation_of(void *memory) { return (struct allocation *)memory - 1; }

/* On overflow, a size that no heap has. */
INLINE size_t array_bytes(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? (size_t)-1 : bytes;
}

INLINE void *cleared(void *memory)
{
    if (memory)
        __builtin_memset(memory, 0, allocation_of(memory)->size);
    return memory;
}

/* Moves what fits from one block to another, and frees the first, unless either is null. */
INLINE void *moved(void *old, void *memory)
{
    if (old && memory) {
        size_t had = allocation_of(old)->size, has = allocation_of(memory)->size;
        __builtin_memcpy(memory, old, had < has ? had : has);
        __ferry_deallocate(old);
    }
    return memory;
}
