// Cleanup functions run, innermost first, on every way out of a scope.
// stdout: ba dc e fF g hh i j 7
#include <stdio.h>

static void show(char *letter) { putchar(*letter); }
static void spoil(int *value) { *value = 0; }
#define GUARD(name, letter) __attribute__((cleanup(show))) char name = letter

static int early(void)
{
    GUARD(c, 'c');
    {
        GUARD(d, 'd');
        return 1;
    }
}

static int result_comes_first(void)
{
    __attribute__((cleanup(spoil))) int value = 7;
    return value;
}

int main(void)
{
    {
        GUARD(a, 'a');
        GUARD(b, 'b');
    }
    putchar(' ');
    early();
    putchar(' ');
    while (1) {
        GUARD(e, 'e');
        break;
    }
    putchar(' ');
    for (GUARD(outer, 'F');;) {
        GUARD(f, 'f');
        goto out;
    }
out:
    putchar(' ');
    {
        GUARD(g, 'g');
        goto inside;
    inside:;
    }
    putchar(' ');
    {
        int round = 0;
    back:;
        GUARD(h, 'h');
        if (round++ == 0)
            goto back;
    }
    putchar(' ');
    putchar(({ GUARD(i, 'i'); ' '; }));
    switch (1) {
    default: {
        GUARD(j, 'j');
        break;
    }
    }
    printf(" %d\n", result_comes_first());
}
