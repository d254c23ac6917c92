// provides: printf fprintf vprintf vfprintf __printf_chk __fprintf_chk puts fputs putchar fputc putc fflush
// provides: stdout stderr
/* The host's C library does the formatting, so the output is the same as there, and in order with the host's own. */
#include "../host/host.h"

void *const stdout = STANDARD_OUTPUT, *const stderr = STANDARD_ERROR;

/* A list's first word points to the arguments that are left. */
int vfprintf(void *stream, const char *format, __builtin_va_list arguments)
{
    return __ferry_call_host(PRINT, (u64)stream, (u64)format, (u64)*(void **)arguments, NULL, 0);
}

int vprintf(const char *format, __builtin_va_list arguments) { return vfprintf(STANDARD_OUTPUT, format, arguments); }

#define PRINT_TO(stream)                              \
    __builtin_va_list arguments;                      \
    __builtin_va_start(arguments, format);            \
    int length = vfprintf(stream, format, arguments); \
    __builtin_va_end(arguments);                      \
    return length

int printf(const char *format, ...) { PRINT_TO(STANDARD_OUTPUT); }
int fprintf(void *stream, const char *format, ...) { PRINT_TO(stream); }
int __printf_chk(int level, const char *format, ...) { PRINT_TO(STANDARD_OUTPUT); }
int __fprintf_chk(void *stream, int level, const char *format, ...) { PRINT_TO(stream); }

int puts(const char *text) { return fprintf(STANDARD_OUTPUT, "%s\n", text); }
int fputs(const char *text, void *stream) { return fprintf(stream, "%s", text); }
int fputc(int byte, void *stream) { return fprintf(stream, "%c", byte) == 1 ? (u8)byte : -1; }
int putc(int byte, void *stream) { return fputc(byte, stream); }
int putchar(int byte) { return fputc(byte, STANDARD_OUTPUT); }

/* The device buffers nothing. */
int fflush(void *stream) { return 0; }
