#!/bin/sh
# Open MPI's wrapper builds the example, and ranks.sh runs it on each device.
# tools: mpicc.openmpi mpirun.openmpi
# levels: 2
# timeout: 180
# stdout: ranks: 1, last change: 0.009801, values unlike the serial answer: 0
# stdout: ranks: 2, last change: 0.009801, values unlike the serial answer: 0
# stdout: ranks: 4, last change: 0.009801, values unlike the serial answer: 0
set -eux
OMPI_CC=$CC mpicc.openmpi -fopenacc -Wall -Werror "$EXAMPLES/jacobi_mpi.c" -o jacobi
install ranks.sh a.out
