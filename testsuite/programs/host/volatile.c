/* Each volatile access happens: a protected page counts them, by single-stepping. */
#define _GNU_SOURCE
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include "check.h"

enum { TRAP_FLAG = 0x100 };
static void *page;
static volatile sig_atomic_t accesses, rang;

static void on_signal(int number, siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    if (number == SIGALRM) {
        rang = 1;
        return;
    }
    accesses += number == SIGSEGV;
    *flags = number == SIGSEGV ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    mprotect(page, 4096, number == SIGSEGV ? PROT_READ | PROT_WRITE : PROT_NONE);
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, 0);
    sigaction(SIGTRAP, &action, 0);
    sigaction(SIGALRM, &action, 0);
    volatile int *p = page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *p = 1;
    *p = 2;
    CHECK(accesses, 2);
    int twice = *p + *p;
    CHECK(twice, 4);
    (void)*p;
    CHECK(accesses, 5);

    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, 0);
    while (!rang)
        ;
    return failures != 0;
}
