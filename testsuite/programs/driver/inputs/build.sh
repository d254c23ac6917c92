#!/bin/sh
# Standard input, response files, preprocessed C and assembly all reach the program.
# levels: 2
# run: no
set -eux
printf '#define VALUE 20\n# A comment.\n.globl from_macros\nfrom_macros: mov $VALUE, %%eax\nret\n' >one.S
printf '.globl plain\nplain: mov $2, %%eax\nret\n' >two.s
printf '#include <stdio.h>\nvoid say(const char *s, int n) { printf("%%s %%s %%d\\n", TEXT, s, n); }\n' >three.c
"$CC" -E '-DTEXT="a b"' three.c -o three.i
printf 'one.S\r\n"two.s" three.i -z noexecstack\r\n' >arguments
cat >main <<'END'
int from_macros(void), plain(void);
void say(const char *, int);
int main(int argc, char **argv) { say(argv[1], from_macros() + plain()); return argc; }
END
status=0
"$CC" --run @arguments -x c - -- -o <main >said || status=$?
test $status = 2
echo 'a b -o 22' | cmp - said
test ! -e a.out
