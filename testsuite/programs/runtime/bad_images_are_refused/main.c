int main(void)
{
    int status = 1;
#pragma acc serial copyout(status)
    status = 0;
    return status;
}
