#!/bin/sh
# An archive that needs the runtime gets it without a flag, shared or static.
# levels: 2
# run: no
set -eux
printf '#include <openacc.h>\nint main(void) { return acc_get_num_devices(acc_device_host) != 1; }\n' >main.c
"$CC" -c main.c
ar rcs libmain.a main.o
"$CC" -L. -lmain
readelf -d a.out | grep -F libferry.so.1
./a.out
"$CC" -static-libferry libmain.a
if readelf -d a.out | grep ferry; then exit 1; fi
./a.out
"$CC" -static main.o
./a.out
