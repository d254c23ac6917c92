// flags: -fopenmp
// devices: offload
// env: FERRY_GPU_HEAP=1M
// fails: no memory is left for a private copy; on a GPU, FERRY_GPU_HEAP
int main(void)
{
    static int counts[50000];
#pragma omp target teams distribute parallel for reduction(+: counts)
    for (int i = 0; i < 1000; i++)
        counts[i]++;
}
