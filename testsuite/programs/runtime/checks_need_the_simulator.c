// flags: -fopenacc
// devices: host
// env: FERRY_CHECK=1
// fails: FERRY_CHECK works only in the simulator
int main(void)
{
    int value = 0;
#pragma acc enter data copyin(value)
}
