#!/bin/sh
# levels: 2
set -e
"$CC" -fopenmp -fPIC -shared -o plugin.so plugin.c
"$CC" -fopenmp -o a.out main.c -ldl
