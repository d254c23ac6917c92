// flags: -fopenmp -fno-builtin
// stdout: -7 ff 18446744073709551615   1.50|hello|x|%
// stdout: plain
// stdout: !
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "check.h"

int main(void)
{
    int out[9], minus_seven = -7;
#pragma omp target map(from: out)
    {
        char text[32];
        strcat(strcpy(text, "hel"), "lo");
        out[0] = printf("%d %x %lu %6.2f|%s|%c|%%\n", minus_seven, 255, -1ul, 1.5, text, 'x');
        puts("plain");
        putchar('!'), putchar('\n');
        out[1] = strlen(text) + abs(minus_seven);
        out[2] = strcmp(text, "help") < 0 && strncmp(text, "help", 3) == 0 && memcmp(text, "\xff", 1) < 0;
        out[3] = strrchr(text, 'l') - strchr(text, 'e') + (strstr(text, "lo") - text);
        memmove(text + 1, text, 6);
        memmove(text, text + 2, 5);
        out[4] = strcmp(text, "ello");

        int *numbers = calloc(100, sizeof *numbers);
        out[5] = numbers[99];
        memset(numbers, 1, 41);
        numbers = realloc(numbers, 1000 * sizeof *numbers);
        memcpy(numbers + 500, numbers, 43);
        out[6] = numbers[509], out[7] = numbers[10];
        free(numbers);
        char *aligned = aligned_alloc(256, 256);
        out[8] = (unsigned long)aligned % 256;
        free(aligned);
    }
    int expected[9] = {44, 12, 1, 5, 0, 0, 0x01010101, 1, 0};
    for (int i = 0; i < 9; i++)
        CHECK(out[i], expected[i]);
    return failures != 0;
}
