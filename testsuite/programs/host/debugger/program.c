enum colour { RED, GREEN = 5 };
typedef struct node {
    struct node *next;
    unsigned flags : 3, more : 9;
    enum colour colour;
    double weights[2];
} node;

static node last = {0, 5, 300, GREEN, {1.5, 2.5}};
_Thread_local int per_thread = 8;
volatile int sink;

__attribute__((noinline)) int inner(node *list, int count, node copy)
{
    int shadowed = 1;
    _Alignas(64) short aligned = 12;
    int varying[count];
    varying[0] = 77;
    {
        long shadowed = 2;
        sink = shadowed + aligned + varying[0]; /* stop here */
    }
    return shadowed + list->flags + copy.more;
}

int main(void)
{
    const char *greeting = "hello";
    node first = {&last};
    sink = inner(&first, 3, last);
    return greeting[5];
}
