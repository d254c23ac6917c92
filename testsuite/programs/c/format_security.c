// flags: -Wformat -Werror=format-security
#include <stdarg.h>
#include <stdio.h>

char *translate(const char *);

void say(char *text, const char *fixed_pointee, int which, va_list list)
{
    static const char array[] = "a";
    const char *const pointer = "b";
    printf(text);                   // error: not a string literal
    fprintf(stderr, fixed_pointee); // error: not a string literal
    printf(which ? "a" : text);     // error: not a string literal
    printf(text, which);
    vprintf(text, list);
    printf(which ? array : pointer);
    printf(translate("c"));
}
