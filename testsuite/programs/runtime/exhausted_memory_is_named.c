// flags: -fopenacc
// fails(offload): device memory is exhausted: 'huge[0:1000000000000]' needs 8000000000000 bytes
int main(void)
{
    double one, *huge = &one;
#pragma acc enter data create(huge[0:1000000000000])
}
