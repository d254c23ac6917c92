#!/bin/sh
# levels: 2
# timeout: 240
set -e
"$CC" -fopenmp -fPIC -shared -DFACTOR=3 -o three.so plugin.c
"$CC" -fopenmp -fPIC -shared -DFACTOR=5 -o five.so plugin.c
"$CC" -fopenmp -pthread -rdynamic -o a.out main.c -ldl
