// flags: -fopenacc
// Names that ptxas keeps for itself are free for programs.
int A7 = 7, WARP_SZ = 5;
#pragma acc declare copyin(A7, WARP_SZ)

#pragma acc routine seq
__attribute__((noinline)) int function_name(void) { return A7 * WARP_SZ; }

int main(void)
{
    int product = 0;
#pragma acc serial copyout(product)
    product = function_name();
    return product != 35;
}
