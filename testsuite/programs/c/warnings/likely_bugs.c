// flags: -Wall -Wextra
// run: no
#include <stdio.h>
#include <string.h>

enum colour { RED, GREEN };
static int forgotten(void) { return 0; } // warning: 'forgotten' is an unused function
__attribute__((warn_unused_result)) int must_check(void);

int *dangling(int a[10], const char *text, enum colour colour, long n)
{
    int idle; // warning: 'idle' is an unused variable
    int written; // warning: 'written' is set but never used
    int unset, cells[3];
    written = unset; // warning: 'unset' is used but never given a value
    char *writable = text; // warning: discards 'const'
    long *wrong = a; // warning: pointer types are incompatible
    n = writable; // warning: makes an integer from a pointer
    *writable = 300; // warning: changes the value 300 to 44
    if (n = sizeof a) // warning: this condition is an assignment // warning: size of a pointer
        n == 1; // warning: has no effect
    if (n & 1 == 0 || text == "x") // warning: binds more tightly // warning: did you mean 'strcmp'?
        cells[4] = n / 0; // warning: index 4 is outside 'cells' // warning: division by zero
    printf("%d %s\n", *wrong); // warning: '%d' expects 'int', but this is 'long' // warning: no argument for '%s'
    scanf("%f", (double *)wrong); // warning: '%f' expects 'float *'
    memset(wrong, 0, sizeof wrong); // warning: size of the pointer 'wrong'
    if (n < strlen(text)); // warning: makes a negative value large // warning: whole body of the 'if'
    must_check(); // warning: should not be ignored
    undeclared(); // warning: implicit declaration of function 'undeclared'
    switch (colour) { // warning: no case for 'GREEN'
    case RED:
        return cells; // warning: address of the local variable 'cells'
    }
spare:; // warning: unused label 'spare'
} // warning: control can reach the end of 'dangling'
