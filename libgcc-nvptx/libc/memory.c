// provides: memcpy memmove memset memcmp memchr
#include "../device.h"

/* The compiler expands these three builtins in place. */
void *memcpy(void *to, const void *from, size_t size) { return __builtin_memcpy(to, from, size); }
void *memmove(void *to, const void *from, size_t size) { return __builtin_memmove(to, from, size); }
void *memset(void *to, int byte, size_t size) { return __builtin_memset(to, byte, size); }

int memcmp(const void *left, const void *right, size_t size)
{
    const u8 *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i])
            return a[i] - b[i];
    return 0;
}

void *memchr(const void *memory, int byte, size_t size)
{
    for (const u8 *at = memory; size--; at++)
        if (*at == (u8)byte)
            return (void *)at;
    return NULL;
}
