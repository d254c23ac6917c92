#!/bin/sh
# Images survive partial links, section collection, stripping, and other linkers and drivers.
# levels: 2
# tools: mold ld.lld g++ gfortran
# run: no
set -e
runtime=$("$FERRYCC" -print-runtime-dir)
check() { "$@" -o program && strip program && FERRY_DEVICE=sim ./program; }

"$CC" -fopenmp -ffunction-sections -fdata-sections -c main.c rate.c
ld -r -o both.o main.o rate.o
rm -f all.a && ar rcs all.a both.o
"$FERRYCC" --list-images all.a >listing
test "$(grep -c '^all.a(both.o): image of' listing)" = 2
grep '^  variable rate (rate.c:2), 4 bytes' listing
"$FERRYCC" --dump-images main.o | grep '.entry'

check "$CC" both.o -Wl,--gc-sections
check "$CC" main.o rate.o -no-pie
check "$CC" main.o rate.o -fuse-ld=mold -Wl,--gc-sections
check "$CC" main.o rate.o -fuse-ld=lld -Wl,--gc-sections
(export LD_LIBRARY_PATH="$runtime" && check "$CC" main.o rate.o -static-libferry)
for linker in bfd lld mold; do
    "$CC" -fopenmp -w -fPIC -shared -fuse-ld=$linker -Wl,-z,defs -o librate.so rate.c report.c
    check "$CC" main.o -fuse-ld=$linker ./librate.so
done
check g++ main.o rate.o -L"$runtime" -lferry -Wl,-rpath,"$runtime"
check gfortran both.o -L"$runtime" -lferry -Wl,-rpath,"$runtime"
