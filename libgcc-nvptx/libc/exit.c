// provides: exit _Exit _exit abort __assert_fail
#include "../host/host.h"

INLINE NORETURN void stop(enum request request, int status)
{
    __ferry_call_host(request, status, 0, 0, NULL, 0);
    __builtin_trap();
}

NORETURN void exit(int status) { stop(EXIT, status); }
NORETURN void _Exit(int status) { stop(EXIT, status); }
NORETURN void _exit(int status) { stop(EXIT, status); }
NORETURN void abort(void) { stop(ABORT, 0); }

NOINLINE NORETURN void __assert_fail(const char *condition, const char *file, unsigned line, const char *function)
{
    fprintf(STANDARD_ERROR, "%s:%u: %s: Assertion `%s' failed in team %u, thread %u.\n", file, line, function, condition,
            team_num(), __ferry_outer_thread());
    abort();
}
