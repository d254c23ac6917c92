// provides: ferry_omp_init_allocator ferry_omp_destroy_allocator ferry_omp_set_default_allocator
// provides: ferry_omp_get_default_allocator ferry_omp_alloc ferry_omp_aligned_alloc ferry_omp_calloc
// provides: ferry_omp_aligned_calloc ferry_omp_realloc ferry_omp_free
/* Every memory space is the heap. A handle that `omp_init_allocator` makes here holds its allocator's alignment. */
#include "../teams/allocate.h"

enum { NULL_ALLOCATOR = 0, DEFAULT_ALLOCATOR = 1, CUSTOM = 256, ALIGNMENT_TRAIT = 2 };

struct trait {
    int key;
    u64 value;
};

u64 ferry_omp_init_allocator(u64 space, int count, const struct trait *traits)
{
    u64 alignment = 1;
    for (int i = 0; i < count; i++)
        if (traits[i].key == ALIGNMENT_TRAIT && traits[i].value != (u64)-1)
            alignment = traits[i].value;
    return __builtin_popcountl(alignment) == 1 ? CUSTOM + __builtin_ctzl(alignment) : NULL_ALLOCATOR;
}

void ferry_omp_destroy_allocator(u64 allocator) {}
void ferry_omp_set_default_allocator(u64 allocator) { __ferry_team_settings.allocator = allocator; }

u64 ferry_omp_get_default_allocator(void)
{
    return __ferry_team_settings.allocator ? __ferry_team_settings.allocator : DEFAULT_ALLOCATOR;
}

void *ferry_omp_aligned_alloc(size_t align, size_t size, u64 allocator)
{
    u64 exponent = (allocator ? allocator : __ferry_team_settings.allocator) - CUSTOM;
    if (exponent < 64 && align >> exponent == 0)
        align = 1ul << exponent;
    return size ? __ferry_try_allocate(size, align) : NULL;
}

void *ferry_omp_aligned_calloc(size_t align, size_t count, size_t size, u64 allocator)
{
    return cleared(ferry_omp_aligned_alloc(align, array_bytes(count, size), allocator));
}

void *ferry_omp_calloc(size_t count, size_t size, u64 allocator)
{
    return ferry_omp_aligned_calloc(1, count, size, allocator);
}

void *ferry_omp_alloc(size_t size, u64 allocator) { return ferry_omp_aligned_alloc(1, size, allocator); }
void ferry_omp_free(void *memory, u64 allocator) { __ferry_deallocate(memory); }

void *ferry_omp_realloc(void *old, size_t size, u64 allocator, u64 old_allocator)
{
    if (size == 0)
        __ferry_deallocate(old);
    return moved(old, ferry_omp_alloc(size, allocator ? allocator : old_allocator));
}
