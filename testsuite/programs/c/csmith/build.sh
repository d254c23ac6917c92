# Random programs give the checksums that they give with GCC. Set SEEDS to try others.
# tools: csmith gcc
# run: no
set -e
compared=0
for seed in ${SEEDS:-1 2 3 4 5}; do
    csmith --seed "$seed" >random.c
    gcc -w -I/usr/include/csmith random.c -o reference
    # Some of Csmith's programs never end.
    timeout 5 ./reference >expected || continue
    "$CC" -w -I/usr/include/csmith random.c
    ./a.out | cmp - expected || { echo "seed $seed differs"; exit 1; }
    compared=$((compared + 1))
done
[ "$compared" -gt 0 ]
