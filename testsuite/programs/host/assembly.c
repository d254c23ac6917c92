// flags: -g
/* Inline and file-scope assembly, with the constraints that real programs use. */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include "check.h"

static __attribute__((used)) int hidden_in_c = 40;
static _Thread_local int per_thread = 3;
int local_in_assembly(void);
__asm__(".text\n"
        "local_in_assembly: movl hidden_in_c(%rip), %eax; addl $2, %eax; ret\n");

static void general(void)
{
    unsigned x = 0x11223344, low, high, leaf, b, c, d;
    unsigned long a = 1ul << 63, product_low, product_high;
    unsigned char byte;
    __asm__("bswap %0" : "+r"(x));
    CHECK(x, 0x44332211);
    __asm__("movb %h1, %0" : "=Q"(byte) : "Q"(x));
    CHECK(byte, 0x22);
    __asm__("rol{l} {%[by], %[x]|%[x], %[by]}" : [x] "=r"(x) : "0"(x), [by] "I"(8));
    CHECK(x, 0x33221144);
    __asm__("mulq %3" : "=a"(product_low), "=d"(product_high) : "%0"(a), "rm"(6ul) : "cc");
    CHECK(product_high * 10 + product_low, 30);
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    CHECK((low | high) != 0, 1);
    __asm__("cpuid" : "=a"(leaf), "=b"(b), "=c"(c), "=d"(d) : "a"(1), "c"(0));
    CHECK(d >> 26 & 1, 1);
    __asm__("xor %k0, %k0; again%=: add $2, %0; dec %1; jnz again%=" : "=&r"(a), "+r"(byte)::"rbx", "r12");
    CHECK(a, 0x44);
}

static void memory(void)
{
    int counter = 5, step = 2;
    _Bool zero;
    char from[8] = "abcdefg", to[8], *source = from, *target = to;
    unsigned long count = 8;
    __asm__ volatile("lock xaddl %0, %1" : "+r"(step), "+m"(counter)::"memory");
    CHECK(counter * 10 + step, 75);
    __asm__("subl %2, %0" : "+m"(counter), "=@ccz"(zero) : "ir"(7));
    CHECK(zero, 1);
    __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count)::"memory");
    CHECK(strcmp(to, "abcdefg") + (target - to), 8);
}

static void floating(void)
{
    double x = 16, y;
    long double big = 9, scaled;
    __asm__("sqrtsd %1, %0" : "=x"(y) : "x"(x));
    CHECK(y, 4);
    for (int i = 0; i < 10; i++)
        __asm__("fscale" : "=t"(scaled) : "0"(big), "u"(2.0L));
    __asm__("fsqrt" : "+t"(scaled));
    CHECK(scaled, 6);
}

static void system_call(void)
{
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "0"((long)SYS_getpid) : "rcx", "r11", "memory");
    CHECK(result, getpid());
    register long fourth __asm__("r10") = 11;
    __asm__("mov %%r10, %0" : "=r"(result) : "r"(fourth));
    CHECK(result, 11);
}

int main(void)
{
    int kept = 9;
    general();
    memory();
    floating();
    system_call();
    __asm__ volatile("" : "+r"(kept)::"memory");
    __asm__ volatile("pause");
    __asm__ volatile("mov %rax, %rax");
    CHECK(kept + local_in_assembly() + per_thread++, 54);
    return failures != 0;
}
