#!/bin/sh
# A loop bound to `parallel`, in a function that the caller's `teams loop` cannot see, runs all of its iterations.
# devices: host sim gpu
set -e
"$CC" -fopenmp main.c row.c
