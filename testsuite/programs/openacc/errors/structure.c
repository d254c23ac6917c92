// flags: -fopenacc
void structure(int *a, int n)
{
#pragma acc parallel loop collapse(2)
    for (int i = 0; i < n; i++) // error: must hold exactly one loop
        a[i] = 0;
#pragma acc parallel loop
    for (int i = 1; i < n; i *= 2) // error: cannot be counted
        a[i] = 0;
#pragma acc parallel loop
    while (n) // error: expected a 'for' loop
        n--;
#pragma acc parallel loop
    for (int i = 0; i < n; i++) // error: 'break' cannot leave
        if (a[i])
            break;
#pragma acc parallel
    {
#pragma acc update self(n) // error: cannot be nested directly in
    }
}
