// flags: -fopenacc
// devices: sim
// env: FERRY_CHECK=1
// The mended form runs first, and must be silent.
int main(int argc, char **argv)
{
    int scratch[4], out[64];
#pragma acc parallel loop private(scratch)
    for (int i = 0; i < 64; i++) {
        for (int k = 0; k < 4; k++)
            scratch[k] = i + k;
        out[i] = scratch[argc];
    }
#pragma acc parallel loop
    for (int i = 0; i < 64; i++) {
        for (int k = 0; k < 4; k++)
            scratch[k] = i + k;
        out[i] = scratch[argc];
    }
}

// fails: shared_scratch_array.c:17: data race: a thread writes element 0 of the mapped section of `scratch`
// stderr: shared_scratch_array.c:17: block (0, 0, 0), thread (0, 0, 0) wrote it, and nothing orders the two
// stderr: mend: if it is scratch space, add `private(scratch)`; otherwise two iterations store to one element
// stderr: block (0, 0, 0), thread (1, 0, 0)
