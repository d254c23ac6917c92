#!/bin/sh
# Each kind of output links and runs, and a program without directives does not need the runtime.
# levels: 2
# run: no
set -eux
echo 'int twice(int x) { return 2 * x; }' >twice.c
printf '#include <math.h>\nint twice(int);\nint main(int argc, char **argv) { return twice(cbrt(8 * argc)) - 4; }\n' >main.c
for kind in -pie -no-pie -static -static-pie; do
    "$CC" $kind main.c twice.c
    ./a.out
done
"$CC" -fPIC -shared twice.c -o libtwice.so
"$CC" main.c -L. -ltwice -Wl,-rpath,'$ORIGIN'
./a.out
"$CC" -r main.c twice.c -o both.o
"$CC" both.o
./a.out
if readelf -d a.out | grep -e ferry -e RUNPATH; then exit 1; fi
