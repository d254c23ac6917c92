// flags: -fopenacc
// ptx: cvta\.shared\.u64 .*\n\s*add\.s64
// The base of a private section lies outside shared memory, where `cvta.shared` is undefined.
#pragma acc routine seq
__attribute__((noinline)) static int at(const int *base, int index) { return base[index]; }

int main(void)
{
    static int storage[5008];
    int *a = storage, total = 0;
#pragma acc parallel num_gangs(1) private(a[5000:8]) copy(total)
    {
#pragma acc loop vector
        for (int i = 5000; i < 5008; i++)
            a[i] = i - 5000;
        total = at(a, 5007);
    }
    return total != 7;
}
