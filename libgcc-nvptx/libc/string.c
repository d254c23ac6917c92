// provides: strlen strnlen strcmp strncmp strcpy strncpy strcat strncat strchr strrchr strstr
#include "../device.h"

size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text) { return strnlen(text, -1); }

int strncmp(const char *left, const char *right, size_t limit)
{
    for (size_t i = 0; i < limit; i++)
        if (left[i] != right[i] || !left[i])
            return (u8)left[i] - (u8)right[i];
    return 0;
}

int strcmp(const char *left, const char *right) { return strncmp(left, right, -1); }

char *strcpy(char *to, const char *from)
{
    for (size_t i = 0; (to[i] = from[i]); i++)
        ;
    return to;
}

char *strncpy(char *to, const char *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = *from ? *from++ : 0;
    return to;
}

char *strncat(char *to, const char *from, size_t limit)
{
    char *end = to + strlen(to);
    for (; limit && *from; limit--)
        *end++ = *from++;
    *end = 0;
    return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, -1); }

char *strchr(const char *text, int letter)
{
    for (; *text != (char)letter; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *strrchr(const char *text, int letter)
{
    const char *last = NULL;
    do
        last = *text == (char)letter ? text : last;
    while (*text++);
    return (char *)last;
}

char *strstr(const char *text, const char *part)
{
    for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}
