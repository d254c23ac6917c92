/* Copies and fills of every small size touch their bytes and no others; so do structs in registers. */
#include <string.h>
#include <sys/mman.h>
#include "check.h"

static unsigned char bytes[400];
static volatile int seven = 7;

static void reset(void)
{
    for (int i = 0; i < 400; i++)
        bytes[i] = i;
}

static void expect(int size, int first, int step)
{
    for (int i = 0; i < 400; i++)
        CHECK(bytes[i], (unsigned char)(i >= 10 && i < 10 + size ? first + step * (i - 10) : i));
    reset();
}

#define SIZES(X) X(1) X(2) X(3) X(5) X(6) X(7) X(8) X(9) X(11) X(12) X(15) X(16) X(17) X(20) X(24) X(31) X(128) X(131)
#define DEFINE(n)                          \
    struct s##n { unsigned char b[n]; };   \
    __attribute__((noinline)) struct s##n echo##n(struct s##n s) { return s.b[n - 1]++, s; }
SIZES(DEFINE)

#define TRY(n)                                         \
    memcpy(bytes + 10, bytes + 200, n);                \
    expect(n, 200, 1);                                 \
    memmove(bytes + 10, bytes + 9, n);                 \
    expect(n, 9, 1);                                   \
    memset(bytes + 10, 0xab, n);                       \
    expect(n, 0xab, 0);                                \
    memset(bytes + 10, seven, n);                      \
    expect(n, 7, 0);                                   \
    end[-1] = 1;                                       \
    *(struct s##n *)(end - n) = echo##n(*(struct s##n *)(end - n)); \
    CHECK(end[-1], 2);

int main(void)
{
    char *end = (char *)mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
    mprotect(end, 4096, PROT_NONE);
    reset();
    SIZES(TRY)
    return failures != 0;
}
