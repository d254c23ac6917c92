#!/bin/sh
# Debian's default build flags do what they say. host/stack_probes.c tests the probes themselves.
# levels: 2
# args: right
# stdout: aabb2
set -eux
flags="-g -ffile-prefix-map=$PWD=. -fstack-protector-strong -fstack-clash-protection -Wformat -Werror=format-security
    -Werror=implicit-function-declaration -Wdate-time -fcf-protection -Wl,-z,relro -Wl,-z,now"

stops() {
    if FERRY_DEVICE=${3:-host} ./a.out "$1" 2>log; then exit 1; fi
    grep "$2" log
}

for level in 3 2; do
    "$CC" $flags -D_FORTIFY_SOURCE=$level -fopenacc overrun.c 2>log
    grep "'-fcf-protection' has no effect" log
    for way in memcpy strcpy printf fread; do
        stops $way 'buffer overflow detected'
    done
    stops n '%n in writable segment'
    stops device 'buffer overflow detected' sim
    stops loop 'stack smashing detected'
done

readelf --wide --dynamic --segments a.out >headers
grep 'Flags: NOW PIE' headers
grep GNU_RELRO headers
grep 'GNU_STACK.* RW ' headers
if grep TEXTREL headers; then exit 1; fi
