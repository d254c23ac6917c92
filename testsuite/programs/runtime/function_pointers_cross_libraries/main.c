// A function pointer that one module's kernel or variable holds leads to the same function in another module.
typedef int step(int);
void choose(void);
int apply_chosen(int x);

#pragma omp begin declare target
extern step *initial, *chosen;
static int negate(int x) { return -x; }
#pragma omp end declare target

int main(void)
{
    int x = 3;
    choose();
#pragma omp target map(x)
    {
        x = chosen(initial(x));
        chosen = negate;
    }
    return apply_chosen(x) != -36;
}
