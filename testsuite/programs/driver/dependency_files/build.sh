#!/bin/sh
# Rules for make name the right target and headers, and survive odd file names.
# tools: make
# levels: 2
# run: no
set -eux
mkdir 'my dir' out
echo '#define N 1' >'my dir/a$b#.h'
printf '#include <stdio.h>\n#include "a$b#.h"\nint n = N;\n' >x.c

"$CC" -I'my dir' -MM x.c >rule
printf 'x.o: x.c \\\n my\\ dir/a$$b\\#.h\n' | cmp - rule

"$CC" -I'my dir' -MD -MP -c x.c -o out/y.o
grep '^out/y.o: x.c' out/y.d
grep '^/usr/include/stdio.h:$' out/y.d
make -q -f out/y.d out/y.o

"$CC" -I'my dir' -Wp,-MMD,other.d -MT one -MQ '$two' -c x.c
grep -F 'one $$two: x.c' other.d
"$CC" -MM -MG x.c | grep -F ' a$$b\#.h'
