// flags: -Wall -Wextra -Werror
// run: no
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define NOTHING(x) (x)

int forever(int n)
{
    for (;;)
        if (n--)
            return n;
}

int every_case(int n)
{
    switch (n) {
    case 0:
        return 1;
        break;
    default:
        abort();
    }
}

int asserted(int n)
{
    if (n)
        return 1;
    assert(0);
}

int idioms(int n, const char *text, __attribute__((unused)) int spare)
{
    unsigned char all = -1, mask = ~0x10u;
    int sized, (*rows)[2] = 0;
    const int (*read_only)[2] = rows;
    (void)read_only;
    while ((n = getchar()))
        NOTHING(n);
    int tested;
    if ((tested = getchar()) == EOF)
        return 0;
    if (sizeof n > 4 && n > sizeof n)
        return sizeof n > 4 ? 1 << 40 : sizeof(1 / 0);
    n && puts(text);
    printf("%*.*s %zu %hhu %% %m\n", n, n, text, sizeof sized, all);
    sscanf(text, "%*d %[^]%] %d", (char *)0, &n);
    return (n == 1) & (mask != 2);
}
