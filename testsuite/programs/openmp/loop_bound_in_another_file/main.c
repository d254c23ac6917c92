void fill_row(int *row, int length);
#pragma omp declare target(fill_row)

int main(void)
{
    static int rows[9][50];
    int wrong = 0;
#pragma omp target teams loop
    for (int r = 0; r < 9; r++)
        fill_row(rows[r], 50);
    for (int r = 0; r < 9; r++)
        for (int i = 0; i < 50; i++)
            wrong += rows[r][i] != i;
    return wrong != 0;
}
