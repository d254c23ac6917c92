# The object does not depend on the number of threads.
# run: no
set -e
for n in $(seq 200); do
    echo "long double f$n(int x) { int printf(const char *, ...); return printf(\"%g\", x * $n.0) / 3.0L; }"
done >many.c
RAYON_NUM_THREADS=1 "$CC" -g -c many.c -o one.o
RAYON_NUM_THREADS=7 "$CC" -g -c many.c -o seven.o
cmp one.o seven.o
