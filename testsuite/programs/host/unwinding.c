/* The unwinder gets through fixed frames, moving frames and inline assembly. */
#include <execinfo.h>
#include "check.h"

static volatile int size = 100;

static __attribute__((used, noinline)) int depth(void)
{
    void *frames[64];
    return backtrace(frames, 64);
}

static __attribute__((noinline)) int through_assembly(void)
{
    int result;
    __asm__ volatile("call depth" : "=a"(result)::"rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory");
    return result;
}

static __attribute__((noinline)) int descend(int levels)
{
    volatile char array[size];
    array[0] = 0;
    int result = levels ? descend(levels - 1) : through_assembly();
    return result + array[0];
}

int main(void)
{
    CHECK(descend(5) - descend(0), 5);
    CHECK(descend(0) > depth(), 1);
    return failures != 0;
}
