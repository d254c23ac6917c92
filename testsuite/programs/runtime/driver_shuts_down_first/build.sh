#!/bin/sh
# levels: 2
# run: no
set -e
"$CC" -fPIC -shared -o libcuda.so.1 driver.c -Wl,--no-as-needed "$("$CC" -print-runtime-dir)/libferry_ptxsim.so" -ldl
"$CC" -fopenacc -o a.out main.c
export FERRY_DEVICE=gpu LD_LIBRARY_PATH=".:$("$CC" -print-runtime-dir)"
./a.out
if ./a.out copy 2> errors; then exit 1; fi
grep -q 'driver has already shut down' errors
