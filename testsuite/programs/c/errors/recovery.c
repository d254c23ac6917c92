// Each fault of syntax gives one error, and the parser goes on.
struct record {
    int a b; // error: expected ';' before 'b'
    int c;
};

int table[] = {1, 2 3}; // error: expected '}' before '3'

int first(struct record *r)
{
    int x = r->c + ; // error: expected an expression before ';'
    for (int i = 0; i < ; i++) { // error: expected an expression
        x++;
    }
    if (x > 1 { // error: expected ')' before '{'
        x = 1;
    } else {
        x = 2;
    }
    x = 09 + 1.2.3; // error: not a number in base 8 // error: '1.2.3' is not a number
    x = x @ 2; // error: stray '@'
    return x // error: expected ';' before '}'
}

int second(void)
{ // error: this '{' is never closed
    return missing; // error: 'missing' is not declared
