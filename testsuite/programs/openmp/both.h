/* ON_BOTH(test) calls a function on the host, and then inside a target region. CHECK works in both places. */
#include <omp.h>
#include <stdio.h>

#pragma omp begin declare_target
#include "check.h"
#pragma omp end declare target

#define ON_BOTH(test)                                        \
    do {                                                     \
        test();                                              \
        _Pragma("omp target map(always, tofrom: failures)")  \
        test();                                              \
    } while (0)
