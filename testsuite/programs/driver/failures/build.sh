#!/bin/sh
# A failure is explained, and leaves no output and no temporary file.
# levels: 2
# run: no
set -eux
mkdir scratch
export TMPDIR="$PWD/scratch"
fails() {
    text=$1
    shift
    if "$CC" "$@" 2>said; then exit 1; fi
    grep -F -- "$text" said
}
echo 'int main(void) { return 0; }' >good.c
echo 'int f(void) { return x; }' >bad.c
echo 'int g(void); int main(void) { return g(); }' >unlinked.c

fails 'bad.c:1:22: error:' -MD -c bad.c good.c
test -e good.o -a ! -e bad.o -a ! -e bad.d
fails 'undefined reference' unlinked.c
test ! -e a.out
fails "would overwrite the input 'good.c'" good.c -o ./good.c
fails "cannot read 'none.c'" none.c
fails "cannot write 'none/x.o'" -c good.c -o none/x.o
fails "did you mean '-fopenmp'?" -fopnmp good.c
fails "'-fsanitize=address' is not supported" -fsanitize=address good.c
fails '[-Werror=unsupported-option]' -Werror -fcf-protection good.c
fails "'-o' needs a value" good.c -o
fails 'is not C' x.cpp
echo @loop >loop
fails 'includes itself' @loop
echo '#include <immintrin.h>' | fails 'Ferry has no x86 intrinsics' -c -x c -
printf '\377\376i\0' >wide.c
fails UTF-16 -c wide.c
test -z "$(ls -A scratch)"
