#!/bin/sh
set -e
"$CC" -fopenmp -fPIC -shared -o libshared.so shared.c
"$CC" -fopenmp -c main.c strong.c member.c
rm -f libmember.a
ar rcs libmember.a member.o
"$CC" -fopenmp -o a.out main.o strong.o -L. -lmember -lshared -lmember -Wl,-rpath,'$ORIGIN'
