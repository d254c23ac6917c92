struct point { int width, height; };
struct opaque;
int twice(int);
long twice(int); // error: conflicting types for 'twice'
static int counter;
int *dynamic = &counter + counter; // error: not a constant
struct holder { struct opaque inside; }; // error: incomplete type 'struct opaque'
struct bits { int wide : 33; }; // error: width must be from 0 to 32
int negative[-1]; // error: length is negative
_Static_assert(sizeof(int) == 2, "too wide"); // error: static assertion failed: too wide
uint32_t word; // error: is '#include <stdint.h>' missing?
short double odd; // error: cannot be combined

int f(struct point p, struct point *q, const int fixed, point *untagged) // error: did you mean 'struct point'?
{
    p.widht = 1; // error: no member named 'widht'; did you mean 'width'?
    q.width = 1; // error: did you mean to use '->'?
    fixed = countr; // error: read-only variable 'fixed' // error: did you mean 'counter'?
    p + 1; // error: invalid operands to '+': 'struct point' and 'int'
    f(p); // error: too few arguments: 'f' takes 4, not 1
    &3; // error: not an lvalue
    int fixed; // error: redefinition of 'fixed'
    return p; // error: returning 'struct point' from a function whose result is 'int'
}
