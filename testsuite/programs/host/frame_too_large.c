void use(char *);

void huge(void) // error: more than 1 GiB of local variables
{
    char buffer[3L << 30];
    use(buffer);
}
