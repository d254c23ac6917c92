#!/bin/sh
# Code from gcc, g++ and gfortran runs on libferry alone. That includes the tests beside this folder.
# levels: 2
# tools: gcc g++ gfortran
# run: no
set -e
runtime=$("$FERRYCC" -print-runtime-dir)
build() {
    "$1" -O1 -fopenmp -foffload=disable -c "$2" -o program.o
    "$1" -fno-lto -foffload=disable program.o -o program -L"$runtime" -lferry -Wl,-rpath,"$runtime"
}

for test in affinity cancellation dependences nested_teams schedules synchronisation tasks; do
    source=$CPATH/threads/$test.c
    # Older releases lack this routine, which the test calls in a task.
    sed 's/omp_in_explicit_task()/1/' "$source" >"$test.c"
    build gcc "$test.c"
    env $(sed -n 's|^// env: ||p' "$source") ./program
done
build g++ objects.cc
./program
build gfortran routines.f90
./program

echo 'int main(void) { _Pragma("omp target") {} }' >target.c
build gcc target.c
./program 2>&1 | grep 'compile it with ferrycc'
