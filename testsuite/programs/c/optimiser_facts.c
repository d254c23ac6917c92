// What the front end tells the optimiser, and what it leaves out of the module.
// run: no
// levels: 2
// front-ir: mul_add
// front-ir-not: unused_
// ir-not: call @reloaded
int unused_prototype(void);
static inline int unused_inline(void) { return unused_prototype(); }
void reloaded(void);

double fused(double a, double b, double c) { return c - a * b; }

void types_differ(int *count, float *value)
{
    *count = 1;
    *value = 2;
    if (*count != 1)
        reloaded();
}

void restricted(int *restrict a, int *restrict b)
{
    *a = 1;
    *b = 2;
    if (*a != 1)
        reloaded();
}
