// flags: -fopenmp
// fails(offload): partial_overlap_names_both.c:9: error: 'tail[0:60]' is only partly present on the device: it overlaps 'head[0:100]', mapped at
// stderr(offload): partial_overlap_names_both.c:8
int main(void)
{
    static int all[200];
    int *head = all, *tail = all + 50;
#pragma omp target enter data map(to: head[0:100])
#pragma omp target enter data map(to: tail[0:60])
}
