/* Runs each nest on several sizes and overlaps, and prints a hash of all that it leaves. */
#include <stdio.h>
#include <string.h>

enum { MARGIN = 128, ROOM = 1100, SIDE = 48 };

static struct {
    unsigned shared[2 * ROOM], alone[ROOM], grid[SIDE][SIDE];
    double real[ROOM];
} memory;

static unsigned long hash;

static void keep(unsigned long value) { hash = (hash ^ value) * 1099511628211u + (hash >> 40); }

#define PARAMETERS int n, int m, int c, unsigned *p, unsigned *q, unsigned *restrict r, double *x, unsigned (*g)[SIDE]

static void fill(unsigned *words, int count, unsigned seed)
{
    while (count--)
        *words++ = (seed = seed * 1664525 + 1013904223) >> 16;
}

static void try(const char *name, void (*nest)(PARAMETERS))
{
    static const struct { int n, m, c, gap; } cases[] = {
        {37, 20, 1, ROOM}, {19, 17, 0, 1}, {33, 3, 2, 0}, {7, 18, -1, -2}, {0, 5, 1, ROOM}, {18, 0, 5, 9},
    };
    hash = 0;
    for (int k = 0; k < sizeof cases / sizeof *cases; k++) {
        fill(memory.shared, 2 * ROOM, k);
        fill(memory.alone, ROOM, k + 10);
        for (int i = 0; i < SIDE; i++)
            fill(memory.grid[i], SIDE, k + 20 * i);
        for (int i = 0; i < ROOM; i++)
            memory.real[i] = memory.alone[i] % 61;
        unsigned *p = memory.shared + MARGIN;
#pragma acc data copy(memory)
        nest(cases[k].n, cases[k].m, cases[k].c, p, p + cases[k].gap, memory.alone + MARGIN, memory.real + MARGIN,
             memory.grid);
        for (size_t at = 0; at < sizeof memory; at += sizeof(long)) {
            unsigned long word;
            memcpy(&word, (char *)&memory + at, sizeof word);
            keep(word);
        }
    }
    printf("%s %lx\n", name, hash);
}
