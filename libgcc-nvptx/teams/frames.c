// provides: __ferry_frame_allocate __ferry_frame_release
/* Variable-length arrays that other threads can reach. Each frame lists its own, newest first. */
#include "../device.h"

struct block {
    struct block *older;
};

NOINLINE void *__ferry_frame_allocate(struct block **list, size_t size, size_t align)
{
    size_t header = round_up(sizeof(struct block), align);
    struct block *block = __ferry_allocate(header + size, align);
    block->older = *list;
    *list = block;
    return (char *)block + header;
}

NOINLINE void __ferry_frame_release(struct block **list, struct block *kept)
{
    while (*list != kept) {
        struct block *newest = *list;
        *list = newest->older;
        __ferry_deallocate(newest);
    }
}
