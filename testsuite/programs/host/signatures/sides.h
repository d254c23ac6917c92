/* The generated file is compiled once with -DFERRY_SIDE and once without. */
#include <stdarg.h>
#include <stdio.h>

extern int failures;

static void wrong(const char *function, const char *place)
{
    printf("%s: %s is wrong\n", function, place);
    failures++;
}

#ifdef FERRY_SIDE
#define OURS(name) ferry_##name
#define THEIRS(name) gcc_##name

int failures;
void ferry_call_all(void), gcc_call_all(void);

int main(void)
{
    ferry_call_all();
    gcc_call_all();
    return failures != 0;
}
#else
#define OURS(name) gcc_##name
#define THEIRS(name) ferry_##name
#endif
