// Layout, promotion and access of bit-fields, packed or not.
#include "check.h"
#include <stddef.h>
#include <string.h>

struct mixed { char tag; int low : 3; unsigned high : 20; char after; };
struct split { char a : 3; int : 0; char b : 3; };
struct unnamed { char c; long : 1; };
struct __attribute__((packed)) odd { char c : 3; unsigned long long wide : 64; int last : 5; };
struct __attribute__((packed)) huge { char c : 1; __int128 all : 128; };
#pragma pack(push, 2)
struct capped { char c; int straddles : 30; long whole; };
#pragma pack(pop)
struct flags { _Bool on : 1; enum { A, B, C } kind : 2; unsigned full : 32; };

static struct odd preset = {-2, 0x8000000000000001, -9};

int main(void)
{
    CHECK(sizeof(struct mixed), 8);
    CHECK(offsetof(struct mixed, after), 4);
    CHECK(sizeof(struct split), 5);
    CHECK(sizeof(struct unnamed), 2);
    CHECK(sizeof(struct odd), 9);
    CHECK(sizeof(struct capped), 14);

    struct mixed m = {'t', 3, 0xfffff, 'a'};
    CHECK(++m.low, -4);
    CHECK(m.high++, 0xfffff);
    CHECK(m.high, 0);
    CHECK(m.high - 1 < 0, 1);
    CHECK((m.low = 13), -3);
    m.high = 10;
    CHECK(m.high /= -2, 0xffffb);
    CHECK(m.tag == 't' && m.after == 'a', 1);

    struct odd o = {-2, 0x8000000000000001, -9};
    CHECK(memcmp(&o, &preset, sizeof o), 0);
    o.wide = ~o.wide;
    CHECK(o.wide == 0x7ffffffffffffffe && o.c == -2 && o.last == -9, 1);

    struct huge h = {0};
    h.all = -((__int128)5 << 100);
    CHECK(h.all >> 100, -5);
    CHECK(h.c, 0);

    struct flags f = {2, C, -1};
    CHECK(f.on, 1);
    CHECK(f.kind, C);
    CHECK(f.full > 0, 1);
    return failures != 0;
}
