#!/bin/sh
# Random loops give their serial results at each SIMD level and on the simulator.
# For a longer search: FERRYCC=ferrycc sh build.sh FIRST_SEED LAST_SEED, in a copy of this folder.
# tools: python3
# levels: 2
# run: no
failed=0
for seed in $(seq "${1:-1}" "${2:-6}"); do
    lanes=$((4 << seed % 5))
    family=$([ $((seed % 2)) = 0 ] && echo openacc || echo openmp)
    python3 generate.py "$seed" >loops.c
    "$FERRYCC" -O2 -w -ffp-contract=off -f"$family" -fsimd-lanes=$lanes -fopt-info loops.c -o loops -lm 2>remarks &&
        ! grep 'bug in Ferry' remarks || { echo "seed $seed: does not build" && failed=1 && continue; }
    for setting in FERRY_SIMD=scalar FERRY_SIMD=avx2 FERRY_SIMD=avx512 FERRY_DEVICE=sim; do
        env FERRY_DEVICE=host "$setting" ./loops || { echo "seed $seed: fails with $setting" && failed=1; }
    done
done
exit $failed
