/* A large frame, fixed or not, faults on the guard page and never reaches the memory beyond it. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "check.h"

enum { PAGE = 4096, STACK = 16 * PAGE, BEYOND = 64 * PAGE };
static sigjmp_buf caught;
static volatile int size = 2 * STACK;

static void on_fault(int number) { siglongjmp(caught, 1); }
static __attribute__((noinline)) void touch(volatile char *p) { *p = 1; }

static void fixed(void)
{
    char buffer[2 * STACK];
    touch(buffer);
}

static void variable(void)
{
    char buffer[size];
    touch(buffer);
}

static int faults(void (*function)(void))
{
    char *memory = mmap(0, BEYOND + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ucontext_t here, there;
    mprotect(memory + BEYOND, PAGE, PROT_NONE);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = memory + BEYOND + PAGE, .ss_size = STACK};
    there.uc_link = &here;
    makecontext(&there, function, 0);
    if (sigsetjmp(caught, 1))
        return 1;
    swapcontext(&here, &there);
    return 0;
}

int main(void)
{
    static char spare[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, 0);
    CHECK(faults(fixed), 1);
    CHECK(faults(variable), 1);
    return failures != 0;
}
