// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(int argc, char **argv)
{
    double weights[32] = {0}, out[32];
#pragma acc parallel num_gangs(1) firstprivate(weights) copyout(out)
    {
        weights[argc] = 1;
#pragma acc loop vector
        for (int i = 0; i < 32; i++)
            out[i] = 2 * weights[i];
    }
#pragma acc parallel num_gangs(1) private(weights) copyout(out)
    {
        weights[argc] = 1;
#pragma acc loop vector
        for (int i = 0; i < 32; i++)
            out[i] = 2 * weights[i];
    }
}

// fails: private_for_firstprivate.c:20: use of unwritten memory: nothing has written byte 0 of `weights`
// stderr: mend: set it before it is read; to start with the host's value, make it `firstprivate`
// stderr: block (0, 0, 0), thread (0, 0, 0)
