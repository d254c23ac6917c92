// The corners of conversions, constants and values of structure type.
// flags: -w
#include "check.h"
#include <setjmp.h>
#include <stdlib.h>

#define IS(expression, type) _Static_assert(_Generic(expression, type: 1, default: 0), #expression)
IS(2147483648, long);
IS(0x80000000, unsigned);
IS(1u + 1l, long);
IS(1ul + 1ll, unsigned long long);
IS('a', int);
IS((char)1 << 1l, int);
IS(1.0f * 2, float);
IS(1.0f32x + 1.0, double);
IS(1 ? (const int *)0 : (void *)1, const void *);
IS(1 ? (int *)1 : (void *)0, int *);
IS("text", char *);
IS(U"text"[0], unsigned);

typedef int shadowed;
struct box { int items[3]; };
static struct box make(int n) { return (struct box){{n, n + 1, n + 2}}; }
static struct box reversed(struct box in) { return (struct box){{in.items[2], in.items[1], in.items[0]}}; }
static int (*choose(int (*function)(int)))(int) { return function; }

static int punned(void)
{
    union { float f; unsigned parts[1]; } u = {1.0f};
    u.parts[0] += 1 << 23;
    return u.f;
}

static jmp_buf escape;

int main(void)
{
    CHECK(-1 < 1u, 0);
    CHECK('\377' + '\x41' + sizeof "a\0b" + sizeof u"\U0001F600", -1 + 65 + 4 + 6);
    CHECK(0x1.8p1 + 010 + 1e1f + .5, 21.5);
    CHECK(0.1L == 0.1, 0);
    CHECK((_Bool)0.5 + (unsigned char)-1 + -7 / 2 + -7 % 2 + (-8 >> 1), 1 + 255 - 3 - 1 - 4);

    shadowed shadowed = sizeof(shadowed);
    CHECK(shadowed, 4);
    unsigned char byte = 200;
    byte /= -1;
    CHECK(byte, 56);
    _Bool toggle = 0;
    CHECK(toggle-- + toggle, 1);
    CHECK(2["abc"], 'c');
    CHECK((**choose(abs))(-4), 4);

    struct box a = make(1), b, c;
    a = reversed(a);
    c = b = shadowed ? a : make(9);
    CHECK(c.items[0] * 100 + (0, b).items[2] * 10 + make(5).items[1], 316);
    CHECK(punned(), 2);

    volatile int visits = 0;
    if (setjmp(escape) < 3)
        longjmp(escape, ++visits);
    CHECK(visits, 3);

    int copied = 0, left = 7;
    switch (left % 3)
        do {
        case 0: copied++;
        case 2: copied++;
        case 1: copied++;
        } while ((left -= 3) > 0);
    CHECK(copied, 7);
    goto alive;
    if (0) {
    alive:
        copied = 0;
    }
    CHECK(copied, 0);
    return failures != 0;
}
