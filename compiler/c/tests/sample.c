typedef struct node { struct node *next; unsigned bits : 5, : 0; union { float f; char text[4]; }; } node;
enum colour { RED, GREEN = RED + 2 };
static const node first = {0, 1, .text = "ab"};
_Atomic long count;
_Thread_local double _Complex z = 1.5 + 2.0i;
int table[][2] = {[1 ... 2] = {1, 2}, 3}, *cell = &table[1][1];
extern struct hidden opaque;
void release(int *) __attribute__((weak));
node copy(node n) { return n; }
old(a, b) float b; { return a ? b : ~a; }

long double sum(int n, int grid[n][n], ...)
{
    __builtin_va_list list;
    __builtin_va_start(list, grid);
    node local = __builtin_va_arg(list, node), *p = &(node){&local};
    __attribute__((cleanup(release))) int held = sizeof *grid;
    __int128 row[n + GREEN];
    _Bool flag = !p || z != 0;
    void *where = &&done;
    for (enum colour i = RED; i < n && flag; i++)
        switch (grid[i][0] % 3) {
        case 1 ... 2: p->bits <<= 1; continue;
        default: row[i] = count++ - copy(first).text[1]; break;
        }
    do z *= p->next->f / z; while (__real__ z < 1 ?: 0);
    if (__builtin_add_overflow(n, 'a', &held)) goto *where;
    else local = flag ? *p : copy(local);
    __asm__("" : "+r"(held) : "m"(opaque));
    __atomic_compare_exchange_n(&cell, &cell, (int *)0, 0, 5, 5);
done:
    return ({ __typeof__(n) t = _Generic(z, int: 0, default: old(1, 2.0)); t; }) + (cell - *table), __builtin_isnan(1.0);
}
