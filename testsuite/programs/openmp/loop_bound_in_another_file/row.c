void fill_row(int *row, int length)
{
#pragma omp loop bind(parallel)
    for (int i = 0; i < length; i++)
        row[i] += i;
}
#pragma omp declare target(fill_row)
