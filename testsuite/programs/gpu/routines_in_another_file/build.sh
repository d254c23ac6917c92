# Routines of each level, and orphaned OpenMP loops, whose callers are compiled without seeing them.
# stdout: 4017 3916 4005 735 400501
"$CC" -fopenacc -fopenmp main.c routines.c
