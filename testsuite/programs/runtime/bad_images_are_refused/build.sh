#!/bin/sh
# levels: 2
# run: no
set -e
"$CC" -fopenacc -o good main.c
FERRY_DEVICE=sim ./good
image=$(grep -a -b -o FERRYIMG good | head -n 1 | cut -d: -f1)

refused() {
    cp good "$1"
    printf '\377' | dd of="$1" bs=1 seek=$((image + $2)) conv=notrunc status=none
    if FERRY_DEVICE=sim "./$1" 2>errors; then exit 1; fi
    grep "cannot use .*/$1: $3" errors
    if "$FERRYCC" --list-images "$1" 2>errors; then exit 1; fi
    grep "cannot use $1: $3" errors
}
refused damaged 30 'its device image is damaged'
refused newer 8 'its device image has version 255'
