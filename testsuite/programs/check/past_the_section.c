// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=0
// The mended form runs first, and must be silent.
int main(void)
{
    static double a[200];
#pragma acc parallel loop copy(a[:103])
    for (int i = 0; i < 4; i++)
        a[34 * i] = 1;
#pragma acc parallel loop copy(a[:100])
    for (int i = 0; i < 4; i++)
        a[34 * i] = 1;
}

// fails: past_the_section.c:13: illegal write of 8 bytes at
// stderr: the address is 3 elements past the mapped section of `a`
// stderr: block (0, 0, 0), thread (3, 0, 0)
