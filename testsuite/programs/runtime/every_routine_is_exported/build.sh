#!/bin/sh
# Each routine that the headers declare is exported under both its names, and compiled code binds to Ferry's own.
# levels: 0
# run: no
set -e
printf '#include <openacc.h>\n#include <omp.h>\n' >headers.c
"$CC" -E -P headers.c | grep -oE '\b(acc|omp)_[a-z0-9_]+ *\(' | tr -d ' (' | grep -v '_t$' | sort -u >names
test "$(wc -l <names)" -gt 150
{ cat headers.c; echo 'void *routines[] = {'; sed 's/$/,/' names; echo '}; int main(void) { return 0; }'; } >all.c
"$CC" -fopenmp -fopenacc -c all.c
if nm -u all.o | grep -E ' (acc|omp)_'; then exit 1; fi
"$CC" -o ferry_names all.o
sed 's/.*/-Wl,--require-defined=&/' names >plain
"$CC" -static-libferry -o plain_names all.o @plain
