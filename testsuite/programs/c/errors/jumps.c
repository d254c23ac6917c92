void release(int *);

void f(int n)
{
    goto sized; // error: jumps into the scope of a variable-length type
    goto guarded; // error: jumps into the scope of a variable with a cleanup function
    goto finnish; // error: no label 'finnish'; did you mean 'finish'?
    break; // error: not within a loop
    {
        int a[n];
    sized:;
    }
    {
        __attribute__((cleanup(release))) int resource;
    guarded:;
    }
    switch (n) {
    case 1 ... 5:
    case 3: // error: duplicate case for the value 3
        continue; // error: not within a loop
    case n:; // error: not an integer constant
    }
finish:
finish:; // error: duplicate label 'finish'
}
