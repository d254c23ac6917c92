/* Runs a generated loop and its serial twin on the same data, and compares all that they wrote. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
typedef float f32;
typedef double f64;

#define EACH_TYPE(X) X(i8) X(u8) X(i16) X(u16) X(i32) X(u32) X(i64) X(u64) X(f32) X(f64)

struct cell { i32 tag; f32 x, y; };

struct data {
    int n, width, salt;
    u64 sum;
    i32 most;
    u32 *bins;
    struct cell *cells, *copies;
#define FIELDS(T) T *in_##T, *out_##T;
    EACH_TYPE(FIELDS)
};

#define LOCALS(T) T *in_##T = d->in_##T, *out_##T = d->out_##T;
#define OPEN(d)                                          \
    int n = d->n, width = d->width, salt = d->salt;      \
    u64 sum = 0;                                         \
    i32 most = -5;                                       \
    u32 *bins = d->bins;                                 \
    struct cell *cells = d->cells, *copies = d->copies;  \
    EACH_TYPE(LOCALS)
#define CLOSE(d) d->sum = sum, d->most = most

static inline i32 whole32(f64 x) { return fabs(x) < 2e9 ? (i32)x : 1; }
static inline i64 whole64(f64 x) { return fabs(x) < 9e18 ? (i64)x : 2; }

static inline u32 first_divisor(u32 x)
{
    for (u32 divisor = 2; divisor < 6; divisor++)
        if (x % divisor == 0)
            return divisor;
    return x;
}

__attribute__((noinline)) static u32 opaque(u32 x) { return x * 2654435761u >> 7; }

enum { PAGE = 4096, ROOM = 4 * PAGE, ARRAYS = 23 };

/* Memory for one array, which ends where an unmapped page begins. */
static void *fenced(char **next, size_t bytes)
{
    *next += ROOM + PAGE;
    mprotect(*next - PAGE, PAGE, PROT_NONE);
    return *next - PAGE - bytes;
}

static i64 noise(u64 *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (i64)(*state ^ *state >> 29) >> (*state >> 33) % 64;
}

static char *fill(struct data *d, int rows, int width)
{
    char *area = mmap(NULL, ARRAYS * (ROOM + PAGE), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *next = area;
    int n = rows * width;
    u64 state = n;
    *d = (struct data){.n = n, .width = width, .salt = n * 7 / 3};
    d->bins = fenced(&next, 4 * sizeof(u32));
    d->cells = fenced(&next, 3 * n * sizeof(struct cell));
    d->copies = fenced(&next, n * sizeof(struct cell));
#define PLACE(T) d->in_##T = fenced(&next, 3 * n * sizeof(T)), d->out_##T = fenced(&next, 3 * n * sizeof(T));
    EACH_TYPE(PLACE)
    for (int i = 0; i < 3 * n; i++) {
#define DRAW(T) d->in_##T[i] = (T)noise(&state) / (T)1.5, d->out_##T[i] = (T)i;
        EACH_TYPE(DRAW)
        d->cells[i] = (struct cell){i * 37 % 101, i, -i};
    }
    return area;
}

/* The name of the first result that differs. All NaNs count as equal. */
static const char *difference(const struct data *a, const struct data *b)
{
    for (int i = 0; i < 3 * a->n; i++) {
#define COMPARE(T)                                                                                          \
    if (memcmp(&a->out_##T[i], &b->out_##T[i], sizeof(T)) && !(isnan(1.0 * a->out_##T[i]) && isnan(1.0 * b->out_##T[i]))) \
        return "out_" #T;
        EACH_TYPE(COMPARE)
    }
    if (memcmp(a->copies, b->copies, a->n * sizeof(struct cell)))
        return "copies";
    if (memcmp(a->bins, b->bins, 4 * sizeof(u32)))
        return "bins";
    return a->sum != b->sum ? "sum" : a->most != b->most ? "most" : NULL;
}

static int differ(int loop, void parallel(struct data *), void serial(struct data *))
{
    static const int shapes[][2] = {{1, 1}, {3, 5}, {1, 64}, {2, 35}, {3, 131}};
    for (int shape = 0; shape < 5; shape++) {
        struct data found, expected;
        char *areas[] = {fill(&found, shapes[shape][0], shapes[shape][1]),
                         fill(&expected, shapes[shape][0], shapes[shape][1])};
        parallel(&found);
        serial(&expected);
        const char *name = difference(&found, &expected);
        if (name) {
            printf("loop %d, with %d iterations: %s differs\n", loop, found.n, name);
            return 1;
        }
        munmap(areas[0], ARRAYS * (ROOM + PAGE));
        munmap(areas[1], ARRAYS * (ROOM + PAGE));
    }
    return 0;
}
