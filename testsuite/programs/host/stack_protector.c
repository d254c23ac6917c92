// flags: -fstack-protector-strong
// fails: stack smashing detected
static __attribute__((noinline)) void fill(volatile char *p, int n)
{
    while (n--)
        p[n] = 'x';
}

int main(int argc, char **argv)
{
    char buffer[16];
    fill(buffer, 23 + argc);
    return 0;
}
