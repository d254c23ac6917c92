// What Ferry cannot compile is refused, never ignored.
typedef float four __attribute__((vector_size(16)));
__attribute__((ms_abi)) void windows(void); // error: 'ms_abi' is not supported
_BitInt(7) small; // error: '_BitInt' is not supported
_Complex int gaussian; // error: complex integers are not supported

void f(four *v, int n)
{
    v[0] = v[1] + v[2]; // error: vector types are not supported
    int nested(void) { return n; } // error: cannot be defined within another
    struct { int a[n]; } sized; // error: variable size is not supported
    __builtin_ia32_sfence(); // error: '__builtin_ia32_sfence' is not supported
    asm goto("" : : : : out); // error: 'asm goto' is not supported
out:;
}
