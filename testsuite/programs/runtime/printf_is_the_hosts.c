// flags: -fopenmp
// stdout: before
// stdout: [  -12|0x1f  |+1.500e+00|ab|    x|100%|wide|0x1p-1]
// stdout: second first
// stdout: 52 6
// exit: 3
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    puts("before");
#pragma omp target
    {
        char unended[2] = {'a', 'b'};
        int count = 0, length = printf("[%*d|%n%-#6x|%+.*e|%.2s|%5c|100%%|%ls|%a]\n", 5, -12, &count, 31, 3, 1.5,
                                       unended, 'x', L"wide", 0.5);
        printf("%2$s %1$s\n", "first", "second");
        printf("%d %d\n", length, count - 1);
        exit(3);
    }
}
