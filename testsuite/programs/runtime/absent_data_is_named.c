// flags: -fopenacc
// fails(offload): absent_data_is_named.c:7: error: 'a[2:6]' is not present on the device
double a[8];

int main(void)
{
#pragma acc parallel loop present(a[2:6])
    for (int i = 2; i < 8; i++)
        a[i] = i;
}
