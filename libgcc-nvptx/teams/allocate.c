// provides: __ferry_try_allocate __ferry_allocate __ferry_deallocate
/* The CUDA driver's heap, with a header in front of each block. */
#include "allocate.h"

void *__ferry_driver_malloc(size_t size);
void __ferry_driver_free(void *memory);

void *__ferry_try_allocate(size_t size, size_t align)
{
    align = align < sizeof(struct allocation) ? sizeof(struct allocation) : align;
    /* The driver aligns to the header's size, so `align` more bytes leave room for the header too. */
    char *start = size + align < size ? NULL : __ferry_driver_malloc(size + align);
    if (!start)
        return NULL;
    char *memory = start + (align - ((u64)start & (align - 1)));
    *allocation_of(memory) = (struct allocation){start, size};
    return memory;
}

NOINLINE void *__ferry_allocate(size_t size, size_t align)
{
    void *memory = __ferry_try_allocate(size, align);
    if (!memory) {
        fprintf(STANDARD_ERROR, "ferry: the GPU's heap has no room for %zu more bytes of a team's data\n", size);
        abort();
    }
    return memory;
}

void __ferry_deallocate(void *memory)
{
    if (memory)
        __ferry_driver_free(allocation_of(memory)->start);
}
