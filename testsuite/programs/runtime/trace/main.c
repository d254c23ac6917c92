int input[1024], output[1024];

int main(void)
{
    int offsets[1] = {0};
    for (int round = 0; round < 5; round++) {
        offsets[0] = round;
#pragma acc parallel loop copyin(input) copyout(output) firstprivate(offsets) async(2)
        for (int i = 0; i < 1024; i++)
            output[i] = input[i] + offsets[0];
#pragma acc wait
    }
    return output[9] != 4;
}
