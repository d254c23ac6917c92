#!/bin/sh
# levels: 2
set -e
"$CC" -fopenmp -fPIC -shared -o libsteps.so steps.c
"$CC" -fopenmp -o a.out main.c ./libsteps.so
# A module's own address of a function must not be what a pointer holds.
"$CC" -fopenmp --emit=ptx -o steps.ptx steps.c
grep -q 'mov.u64 .*, 0x4000000' steps.ptx
