#!/bin/sh
# A library that was linked against libgomp joins Ferry's teams. A Ferry library works in a process that libgomp leads.
# levels: 2
# tools: gcc
# run: no
set -e
gcc -O2 -fopenmp -foffload=disable -fPIC -shared -DNAME=by_gcc part.c -o libgcc_part.so
"$CC" -fopenmp -fPIC -shared -DNAME=by_ferry part.c -o libferry_part.so
"$CC" -fopenmp together.c -L. -lgcc_part -lferry_part -Wl,-rpath,"$PWD" -o together
./together

gcc -O2 -fopenmp -foffload=disable guest.c -ldl -o guest
./guest
