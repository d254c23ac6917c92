// A setting that makes no sense is named and ignored; the others count.
// flags: -fopenmp
// devices: host
// env: OMP_NUM_THREADS=many OMP_STACKSIZE=-1 OMP_PLACES={0 OMP_THREAD_LIMIT=99999999999 OMP_SCHEDULE=Guided,5
// env: OMP_DISPLAY_ENV=true
// stderr: ignoring OMP_NUM_THREADS="many": expected a list of positive numbers
// stderr: ignoring OMP_STACKSIZE="-1"
// stderr: ignoring OMP_PLACES="{0"
// stderr: ignoring OMP_THREAD_LIMIT="99999999999"
// stderr: OMP_SCHEDULE = 'GUIDED,5'
#include <omp.h>

int main(void)
{
    int threads = 0;
#pragma omp parallel reduction(+: threads)
    threads++;
    return threads != omp_get_num_procs();
}
