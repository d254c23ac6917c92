// flags: -fopenacc
int global;
#pragma acc declare copy(global) // error: allowed only inside a function
#pragma acc routine(missing) seq // error: 'missing' is not a declared

void clauses(int *p, int n, float f)
{
#pragma acc enter data async // error: needs a 'copyin', 'create' or 'attach'
#pragma acc exit data copyin(n) // error: copyin
#pragma acc update if(n) // error: needs a 'self', 'host' or 'device'
#pragma acc enter data copyin(p[2:]) // error: needs a length
#pragma acc enter data attach(n) // error: must be a pointer
#pragma acc serial num_gangs(2) // error: num_gangs
    ;
#pragma acc kernels private(n) // error: private
    ;
#pragma acc parallel vector_length(0) // error: must be positive
    ;
#pragma acc parallel private(n) firstprivate(n) // error: is in both
    ;
#pragma acc parallel reduction(^: f) // error: 'f'
    ;
#pragma acc parallel device_type(radeon) copy(n) // error: 'copy' cannot follow 'device_type'
    ;
#pragma acc parallel loop seq vector // error: cannot be used with
    for (int i = 0; i < n; i++)
        ;
#pragma acc parallel loop collapse(n) // error: constant
    for (int i = 0; i < n; i++)
        ;
}
