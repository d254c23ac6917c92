// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(void)
{
    char a[101] = {0}, b[101];
#pragma acc parallel loop independent
    for (int i = 0; i < 20; i++)
        b[i] = a[i] + a[i + 1];
#pragma acc parallel loop independent
    for (int i = 0; i < 20; i++)
        a[i] = a[i] + a[i + 1];
}

// fails: false_independent.c:13: data race: a thread writes element 1 of the mapped section of `a`
// stderr: false_independent.c:13: block (0, 0, 0), thread (0, 0, 0) read it, and nothing orders the two
// stderr: mend: the iterations are not independent; write to a second array, or run the loop in order
// stderr: block (0, 0, 0), thread (1, 0, 0)
