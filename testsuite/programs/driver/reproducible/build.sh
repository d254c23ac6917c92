#!/bin/sh
# The same input gives the same bytes in any folder, at any time, with any number of threads.
# levels: 2
# run: no
set -eux
build() (
    mkdir "$1" "$1/tmp"
    cd "$1"
    cat >x.c <<'END'
#include <assert.h>
#include <stdio.h>
static void show(const char *text) { puts(text); }
int main(void) { show(__FILE__ " " __DATE__ " " __TIME__); }
void check(int *a, int n)
{
#pragma omp target teams loop map(a[:n])
    for (int i = 0; i < n; i++)
        assert(a[i]);
}
END
    printf '.text\nlocal: ret\n.section .note.GNU-stack,"",@progbits\n' | tee y.s >z.S
    export RAYON_NUM_THREADS="$2" TZ="$3" TMPDIR="$PWD/tmp" SOURCE_DATE_EPOCH=86400
    "$CC" -g -fopenacc -fopenmp "-ffile-prefix-map=$PWD=." "$PWD/x.c" y.s "$PWD/z.S" -o program
    "$CC" -g -fopenacc "-ffile-prefix-map=$PWD=." -c "$EXAMPLES/saxpy.c"
)
build one 1 UTC0
sleep 1
build another 4 JST-9
cmp one/program another/program
cmp one/saxpy.o another/saxpy.o
test "$(one/program)" = './x.c Jan  2 1970 00:00:00'
