// Each parallel loop says how many lanes it got, or why it has none.
// flags: -fopenmp-simd
// levels: 2
// run: no
int putchar(int);

void loops(int n, float *a, const float *b, const int *index, volatile int *flag, long double *wide)
{
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: SIMD lanes with AVX-512
        for (int k = 0; k < index[i] && a[i] < 100; k++)
            a[i] = a[i] * b[k] + 1;
#pragma omp simd safelen(4)
    for (int i = 4; i < n; i++) // remark: loop runs on 4 SIMD lanes with AVX2
        a[i] = a[i - 4] * b[i] + 1;
#pragma omp simd safelen(2)
    for (int i = 2; i < n; i++) // remark: too few of its iterations are independent
        a[i] = a[i - 2] + 1;
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: scattered memory
        a[index[i]] = b[index[index[i]]];
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: lane by lane
        a[i] = putchar(i);
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: volatile
        a[i] = *flag;
#pragma omp simd
    for (int i = 0; i < n; i++) // remark: wider than 64 bits
        wide[i] += 1;
}
