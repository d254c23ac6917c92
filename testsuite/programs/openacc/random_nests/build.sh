#!/bin/sh
# Random loop nests give the same results in 'kernels' as in a build without OpenACC.
# For a longer search: FERRYCC=ferrycc sh build.sh FIRST_SEED LAST_SEED NESTS, in a copy of this folder.
# SERIALCC names another compiler for the serial build.
# tools: python3
# levels: 2
# run: no
failed=0
for seed in $(seq "${1:-1}" "${2:-2}"); do
    python3 generate.py "$seed" "${3:-25}" >nests.c
    "${SERIALCC:-$FERRYCC}" -O0 -w nests.c -o serial && ./serial >expected &&
        "$FERRYCC" -O2 -w -fopenacc -fopt-info nests.c -o nests 2>remarks ||
        { echo "seed $seed: does not build" && failed=1 && continue; }
    for verdict in 'is parallel' 'is sequential' 'a test at run time'; do
        grep -q "$verdict" remarks || { echo "seed $seed: no remark says '$verdict'" && failed=1; }
    done
    for device in host sim; do
        FERRY_DEVICE=$device ./nests | diff expected - || { echo "seed $seed: fails on $device" && failed=1; }
    done
done
exit $failed
