// provides: __memcpy_chk __memmove_chk __memset_chk __strcpy_chk __strncpy_chk __strcat_chk __strncat_chk
// provides: __vfprintf_chk __vprintf_chk
/* What _FORTIFY_SOURCE calls in place of the plain functions. `room` is the size of the destination. */
#include "../device.h"

size_t strlen(const char *text), strnlen(const char *text, size_t most);
char *strcpy(char *to, const char *from), *strncpy(char *to, const char *from, size_t size);
char *strcat(char *to, const char *from), *strncat(char *to, const char *from, size_t most);
int vfprintf(void *stream, const char *format, __builtin_va_list arguments);
int vprintf(const char *format, __builtin_va_list arguments);
extern void *const stderr;

INLINE void *checked(void *to, size_t size, size_t room)
{
    if (size > room) {
        fprintf(stderr, "*** buffer overflow detected in device code ***\n");
        abort();
    }
    return to;
}

void *__memcpy_chk(void *to, const void *from, size_t size, size_t room)
{
    return __builtin_memcpy(checked(to, size, room), from, size);
}

void *__memmove_chk(void *to, const void *from, size_t size, size_t room)
{
    return __builtin_memmove(checked(to, size, room), from, size);
}

void *__memset_chk(void *to, int byte, size_t size, size_t room)
{
    return __builtin_memset(checked(to, size, room), byte, size);
}

char *__strcpy_chk(char *to, const char *from, size_t room) { return strcpy(checked(to, strlen(from) + 1, room), from); }

char *__strncpy_chk(char *to, const char *from, size_t size, size_t room)
{
    return strncpy(checked(to, size, room), from, size);
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
    return strcat(checked(to, strlen(to) + strlen(from) + 1, room), from);
}

char *__strncat_chk(char *to, const char *from, size_t most, size_t room)
{
    return strncat(checked(to, strlen(to) + strnlen(from, most) + 1, room), from, most);
}

int __vfprintf_chk(void *stream, int level, const char *format, __builtin_va_list arguments)
{
    return vfprintf(stream, format, arguments);
}

int __vprintf_chk(int level, const char *format, __builtin_va_list arguments) { return vprintf(format, arguments); }
