#!/bin/sh
# The same input gives the same bytes in any folder, with any number of threads.
# levels: 2
# run: no
set -eux
build() {
    mkdir "$1"
    cat >"$1/x.c" <<'END'
#include <stdio.h>
static void show(const char *text) { puts(text); }
int main(void) { show(__FILE__ " " __DATE__); }
END
    (cd "$1" && RAYON_NUM_THREADS=$2 SOURCE_DATE_EPOCH=86400 "$CC" -g "-ffile-prefix-map=$PWD=." "$PWD/x.c")
}
build one 1
build another 4
cmp one/a.out another/a.out
test "$(one/a.out)" = './x.c Jan  2 1970'
