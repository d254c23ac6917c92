#include "check.h"

static int started;
__attribute__((constructor(200))) static void second(void) { started = started * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { started = 1; }

int real_name(int x) { return x + 1; }
int other_name(int) __attribute__((alias("real_name")));
int relabelled(int) __asm__("real_name");
extern int absent(void) __attribute__((weak));
static int also_absent(void) __attribute__((weakref("nowhere")));
__attribute__((section("gathered"), used)) static int one = 1, two = 2;
extern int __start_gathered[], __stop_gathered[];

extern inline __attribute__((gnu_inline, always_inline)) int only_inline(void) { return 8; }
inline int c99_inline(void) { return 9; }
extern int c99_inline(void);

typedef union { int *whole; char *bytes; } __attribute__((transparent_union)) either;
static int first_byte(either p) { return *p.bytes; }
typedef int half __attribute__((mode(HI)));
typedef int loose __attribute__((aligned(1), may_alias));

void never_defined(void);

static int interpret(const char *code)
{
    static const void *const steps[] = {&&stop, &&add, &&twice};
    static const int offsets[] = {&&stop - &&stop, &&add - &&stop};
    int value = 0;
    goto *(&&stop + offsets[1]);
add:
    value++;
    goto *steps[*code++ - '0'];
twice:
    value *= 2;
    goto *steps[*code++ - '0'];
stop:
    return value;
}

static int classify(int c)
{
    switch (c) {
    case -5 ... 5: return 1;
    case 'a' ... 'z': return 2;
    }
    return 0;
}

#define FIND(array, wanted) ({ __label__ found; int at = 0; for (;; at++) if (array[at] == wanted) goto found; found: at; })

int main(void)
{
    CHECK(started, 12);
    CHECK(other_name(1) + relabelled(2), 5);
    CHECK(!absent + !also_absent, 2);
    CHECK(__stop_gathered - __start_gathered, 2);
    int (*volatile pointer)(void) = c99_inline;
    CHECK(only_inline() + pointer(), 17);
    CHECK(first_byte(&started) + first_byte("A"), 12 + 'A');
    CHECK(sizeof(half) + _Alignof(loose), 3);
    CHECK(interpret("2120"), 6);
    CHECK(classify(-5) + classify(5) + classify('q') + classify(6), 4);

    int values[] = {4, 5, 6}, *at = values;
    CHECK(FIND(values, 5) + FIND(values, 6), 3);
    CHECK(*at++ ?: 0, 4);
    __auto_type cursor = (void *)at + sizeof(int);
    CHECK(*(int *)cursor, 6);
    CHECK(((union { int i; float f; })1.0f).i, 0x3f800000);
    CHECK((unsigned __int128)-1 / 3 >> 120, 0x55);
    if (sizeof(long) == 3)
        never_defined();

    long sum = 1, addend = 2;
    register long pinned __asm__("r10") = 40;
    __asm__("addq %[in], %[out]; addq %%r10, %0; addq %3, %0" : [out] "+r"(sum) : [in] "m"(addend), "r"(pinned), "i"(3 * 100));
    CHECK(sum, 343);
    return failures != 0;
}
