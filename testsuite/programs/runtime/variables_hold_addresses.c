// flags: -fopenmp
// Device variables start out pointing at each other, at strings and at functions. A link variable follows its mapping.
#include "check.h"

#pragma omp begin declare target
static int triple(int x) { return 3 * x; }
struct node { struct node *next; const char *name; int (*action)(int); };
extern struct node second;
struct node first = {&second, "first", triple}, second = {&first, "second", 0};
#pragma omp end declare target

int linked[4];
#pragma omp declare target link(linked)

static int peek(int i) { return linked[i]; }

int main(void)
{
    int got[3];
#pragma omp target map(from: got)
    got[0] = first.next->next == &first, got[1] = first.next->name[2], got[2] = first.action(5);
    CHECK(got[0], 1);
    CHECK(got[1], 'c');
    CHECK(got[2], 15);

    for (int start = 0; start < 3; start++) {
        linked[start + 1] = 20 + start;
#pragma omp target map(to: linked[start:2]) map(from: got[0:1])
        got[0] = peek(start + 1);
        CHECK(got[0], 20 + start);
    }
    return failures != 0;
}
