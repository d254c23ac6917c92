// Rules that depend on the constructs and the routine round a directive.
// flags: -fopenacc
#pragma acc routine worker
void by_workers(int *);

#pragma acc routine vector
void by_lanes(int *a)
{
#pragma acc loop worker // error: already uses this level
    for (int i = 0; i < 8; i++)
        a[i] = 0;
}

#pragma acc routine gang
int by_gangs(int sum)
{
#pragma acc loop gang reduction(+: sum) // error: cannot have a reduction
    for (int i = 0; i < 8; i++)
        sum++;
    return sum;
}

_Thread_local int own;

void regions(int *a, int n)
{
#pragma acc parallel loop vector
    for (int i = 0; i < 8; i++)
#pragma acc loop seq
        for (int j = 0; j < 8; j++)
#pragma acc loop gang // error: already uses this level
            for (int k = 0; k < 8; k++)
                a[k] = 0;
#pragma acc parallel loop gang(dim: 1)
    for (int i = 0; i < 8; i++)
#pragma acc loop gang(dim: 2) // error: already uses this level
        for (int k = 0; k < 8; k++)
            a[k] = 0;
#pragma acc parallel loop gang(dim: n) // error: must be the constant 1, 2 or 3
    for (int i = 0; i < 8; i++)
        a[i] = 0;
#pragma acc kernels loop independent worker // error: calls a routine that uses the same level
    for (int i = 0; i < 8; i++)
        by_workers(a);
#pragma acc kernels default(none) copy(a[0:8])
    for (int i = 0; i < 8; i++)
        a[i] = n; // error: 'n' needs a data clause
#pragma acc serial
    own = 1; // error: thread-local variable 'own'
}
