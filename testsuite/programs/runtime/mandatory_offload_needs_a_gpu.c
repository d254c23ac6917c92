// flags: -fopenmp
// env: OMP_TARGET_OFFLOAD=MANDATORY
// fails(host): mandatory_offload_needs_a_gpu.c:7: error: OMP_TARGET_OFFLOAD is mandatory, but no GPU can be used
int main(void)
{
    int status = 1;
#pragma omp target map(from: status)
    status = 0;
    return status;
}
