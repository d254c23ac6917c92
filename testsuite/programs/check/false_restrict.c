// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
__attribute__((noinline)) static void twice(int n, float *restrict to, const float *restrict from)
{
#pragma acc parallel loop present(to[:n], from[:n])
    for (int i = 0; i < n; i++)
        to[i] = 2 * from[i];
}

int main(void)
{
    float a[64] = {0}, b[32];
#pragma acc data copy(a) copyout(b)
    {
        twice(32, b, a);
        twice(32, a + 8, a + 8);
    }
}

// fails: false_restrict.c:9: write to data taken as read-only: a thread writes element 8 of the mapped section of `a`
// stderr: false_restrict.c:9: block (0, 0, 0), thread (0, 0, 0) read it
// stderr: mend: remove `restrict` from pointers that overlap
// stderr: block (0, 0, 0), thread (0, 0, 0)
