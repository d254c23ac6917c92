void not_constant(int x)
{
    __asm__ volatile("int %0" ::"n"(x)); // error: must be a constant
}

void no_such_register(void)
{
    __asm__ volatile("nop" ::: "rzx"); // error: unknown register 'rzx'
}
