// flags: -fopenacc
// devices: sim
// One thread loads the bound and hands it to the others, and the report must still name its variable.
// fails: unwritten_in_team_code.c:12: use of unwritten memory: nothing has written element 1 of the mapped section of `n`
int main(void)
{
    int n[2] = {64, 64}, out[64];
#pragma acc parallel num_gangs(1) create(n) copyout(out)
    {
        n[0] = 64;
        for (int pass = 0; pass < 2; pass++) {
            int bound = n[pass];
#pragma acc loop vector
            for (int i = 0; i < bound; i++)
                out[i] = n[0];
        }
    }
}
