// Overruns a buffer in the way that the argument names.
#include <stdio.h>
#include <string.h>

static __attribute__((noinline)) void fill(int n)
{
    char buffer[16], *volatile p = buffer;
    while (n--)
        p[n] = 'x';
}

int main(int argc, char **argv)
{
    static const char text[] = "thirty-one characters of text..";
    char buffer[16] = "";
    int size = 15 * argc, on_device = argv[1][0] == 'd';
    switch (argv[1][0]) {
    case 'm': memcpy(buffer, text, size); break;
    case 's': strcpy(buffer, text + argc); break;
    case 'p': sprintf(buffer, "%s%d", text, argc); break;
    case 'f': size = fread(buffer, 1, size, stdin); break;
    case 'n': printf(strcpy(buffer, "%n"), &size); break;
    case 'l': fill(size); break;
    }
#pragma acc serial copy(buffer)
    {
        memset(buffer, 'a', on_device ? size : argc);
        strcat(buffer, "bb");
    }
    char line[8];
    snprintf(line, sizeof line, "%s%d", buffer, argc);
    printf("%s\n", line);
}
