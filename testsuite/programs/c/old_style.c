// flags: -std=gnu89 -w
#include "check.h"

double mean();
int prototyped(char, float);

static count;
twice(n) { return 2 * n; }

double mean(a, b, c) float a; char c; short *b; { return (a + *b + c) / 3; }
int prototyped(c, f) char c; float f; { return c + f; }

main()
{
    short four = 4;
    int one = 1, restrict = 2;
    CHECK(mean(1.0, &four, 256 + 7), 4);
    CHECK(prototyped(1, 2), 3);
    CHECK(twice(one) + later(restrict) + strlen("abc"), 25);
    procedure();
    CHECK(count, 1);
    return failures != 0;
}

later(n) { return 10 * n; }
void procedure() { count++; }
