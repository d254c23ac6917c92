int main(void)
{
    __asm__ volatile("nop\n\tfrobnicate %%eax" :::); // error: no such instruction
}
