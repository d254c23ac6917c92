# Random signatures, called from and by GCC's code. Set SEED and COUNT to try others.
# tools: gcc python3
set -e
python3 generate.py "${SEED:-1}" "${COUNT:-60}" >calls.c
gcc -w -Wno-psabi -Wno-packed-bitfield-compat -c calls.c -o gcc.o
"$CC" -w -DFERRY_SIDE calls.c gcc.o
