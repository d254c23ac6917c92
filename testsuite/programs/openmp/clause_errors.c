// flags: -fopenmp
// Directives that break a rule are refused at their own line.
int global;
#pragma omp declare target device_type(host) // error: needs an 'enter' or 'link' clause
#pragma omp end declare variant // error: there is no 'omp begin declare variant' to end
#pragma omp error message("stop here") // error: stop here
#pragma omp barrier // error: must be inside a function

void clauses(int *a, int n, const int fixed, double real)
{
#pragma omp paralel // error: did you mean 'parallel'
#pragma omp parallel nowait // error: 'nowait' is not a clause of 'omp parallel'
#pragma omp parallel num_threads(0) // error: must be positive
#pragma omp parallel private(n) shared(n) // error: 'n' is in both 'private' and 'shared'
#pragma omp parallel copyin(global) // error: must be threadprivate
#pragma omp parallel reduction(^: real) // error: no reduction '^'
#pragma omp parallel reduction(inscan, +: n) // error: cannot take an 'inscan' reduction
#pragma omp parallel if(task: n) // error: 'task' is no part of
#pragma omp for lastprivate(fixed) // error: is constant
#pragma omp simd safelen(n) // error: needs a positive integer constant
#pragma omp taskloop grainsize(2) num_tasks(2) // error: cannot be used with
#pragma omp single copyprivate(n) nowait // error: cannot be used with
#pragma omp target data map(a[1:]) // error: needs a length
#pragma omp target map(a[0:4:2]) // error: must be contiguous
#pragma omp target enter data map(from: n) // error: cannot take map type 'from'
#pragma omp atomic fail(relaxed) // error: needs a 'compare' clause
#pragma omp metadirective when(device = {colour(red)}: parallel) // error: 'colour' is not a trait
    {
#pragma omp declare reduction(local: int: omp_out += omp_in)
    }
#pragma omp parallel reduction(local: n) // error: no reduction 'local'
}

void bodies(int *a, int n)
{
#pragma omp atomic
    n = a[0]; // error: has no form that 'omp atomic' accepts
#pragma omp parallel default(none) // note: this directive says 'default(none)'
    global++; // error: 'global' needs a data-sharing clause
#pragma omp for reduction(inscan, +: n) // error: needs one 'omp scan'
    for (int i = 0; i < 9; i++)
        n++;
#pragma omp simd reduction(inscan, +: n)
    for (int i = 0; i < 9; i++) {
        int old = a[i];
#pragma omp scan inclusive(n) // error: 'old' is declared before this scan
        a[i] = old + n;
    }
#pragma omp for // note: the outer construct is here
    for (int i = 0; i < 9; i++) {
#pragma omp ordered // error: 'omp ordered' cannot be nested directly in 'omp for'
        n++;
    }
#pragma omp critical // note: the outer construct is here
    {
#pragma omp cancel parallel // error: cannot be nested directly in 'omp critical'
    }
#pragma omp single // note: the outer construct is here
    {
#pragma omp barrier // error: cannot be nested directly in 'omp single'
    }
}
