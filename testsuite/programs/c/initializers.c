// Designators, brace elision and overriding give the same object whether it is static or automatic.
// flags: -w
#include "check.h"
#include <stddef.h>
#include <string.h>

struct point { int x, y; };
struct shape {
    char name[6];
    struct point corners[2];
    union { long number; struct { char low, high; }; };
    const char *note;
};

#define SAME(type, suffix, ...)                                \
    static type fixed suffix = __VA_ARGS__;                    \
    type local suffix = __VA_ARGS__;                           \
    CHECK(sizeof fixed == sizeof local && !memcmp(&fixed, &local, sizeof local), 1)

static int table[10];
static int *const inside = &table[3] + 2;
static long distance = &table[7] - &table[2];
static const struct point origin = {4, 5};
static struct point copy = origin, *unnamed = &(struct point){6, 7};
static int from_member = origin.y + "abc"[1];
static struct { int count; short items[]; } flexible = {3, {1, 2, 3}};
static char *handmade_offset = (char *)&((struct shape *)0)->corners[1].y;

static int calls;
static int next(void) { return ++calls; }

int main(void)
{
    {
        SAME(struct shape, , {"sixsix", 1, 2, 3, 4, .high = 9, 0});
        CHECK(local.name[5] == 'x' && local.corners[1].x == 3 && local.number == 9 << 8, 1);
    }
    {
        SAME(struct shape, , {.corners[0] = {1, 2}, .corners[0] = {.y = 7}, 8, .number = -1, .low = 1});
        CHECK(local.corners[0].x == 0 && local.corners[0].y == 7 && local.corners[1].x == 8, 1);
        CHECK(local.number, 1);
    }
    {
        SAME(int, [], {[2 ... 4] = 7, 8, [3] = 0, [9] = 1});
        CHECK(sizeof local / sizeof *local, 10);
        CHECK(local[2] + local[3] + local[4] + local[5], 22);
    }
    {
        SAME(struct point, [][2], {[0 ... 1][0 ... 1].y = 3, [1][0].x = 5, [2] = {1}});
        CHECK(sizeof local / sizeof *local, 3);
        CHECK(local[0][1].y + local[1][0].x + local[1][0].y + local[1][1].y + local[2][0].x, 15);
    }
    {
        SAME(char, [][4], {"ab", {"c"}, 'd', 'e'});
        CHECK(sizeof local == 12 && local[1][0] == 'c' && local[2][1] == 'e', 1);
    }
    {
        SAME(wchar_t, [], {L"é" "\U0001F600"});
        CHECK(sizeof local == 12 && local[0] == 0xe9 && local[1] == 0x1f600, 1);
    }
    {
        SAME(short, [100], {[0 ... 59] = -3});
        CHECK(local[59] + local[60], -3);
    }

    int once[4] = {[0 ... 3] = next()};
    CHECK(calls + once[3], 2);
    struct shape whole = {.corners = {origin, copy}};
    CHECK(whole.corners[1].y, 5);
    for (int round = 0; round < 2; round++) {
        int *fresh = (int[2]){1};
        CHECK(fresh[1]++, 0);
    }

    CHECK(inside - table + distance, 10);
    CHECK(unnamed->y + from_member, 7 + 5 + 'b');
    CHECK(flexible.items[2], 3);
    CHECK((size_t)handmade_offset, offsetof(struct shape, corners[1].y));
    return failures != 0;
}
