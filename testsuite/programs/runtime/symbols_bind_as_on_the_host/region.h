// Each file that includes this has its own variable, function and region of these names.
#pragma omp begin declare target
static int own = OWN;
static int read_own(void) { return own; }
#pragma omp end declare target

static inline int own_on_device(void)
{
    int value;
#pragma omp target map(from: value)
    value = read_own();
    return value;
}
