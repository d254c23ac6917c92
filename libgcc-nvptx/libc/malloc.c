// provides: malloc calloc realloc aligned_alloc free
#include "../teams/allocate.h"

void *malloc(size_t size) { return __ferry_try_allocate(size, 1); }
void *calloc(size_t count, size_t size) { return cleared(__ferry_try_allocate(array_bytes(count, size), 1)); }
void *realloc(void *old, size_t size) { return moved(old, __ferry_try_allocate(size, 1)); }
void *aligned_alloc(size_t align, size_t size) { return __ferry_try_allocate(size, align); }
void free(void *memory) { __ferry_deallocate(memory); }
