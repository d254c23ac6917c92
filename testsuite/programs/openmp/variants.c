// flags: -fopenmp
// stderr: warning: late
// Choices by context, and the directives that only declare or promise.
#include "both.h"

#pragma omp requires atomic_default_mem_order(acq_rel) dynamic_allocators
#pragma omp assumes no_openmp_constructs
#pragma omp begin assumes absent(task) contains(simd)
#pragma omp declare simd uniform(a) linear(i: 1) aligned(a) simdlen(4) notinbranch
static int at(const int *a, int i) { return a[i]; }
#pragma omp end assumes

static int in_team(void) { return 1; }
static int in_loop(void) { return 2; }
static int on_gpu(void) { return 3; }
static int unmet(void) { return 4; }
#pragma omp declare variant(in_team) match(construct = {parallel})
#pragma omp declare variant(in_loop) match(construct = {parallel, for})
#pragma omp declare variant(on_gpu) match(device = {arch(nvptx)}, user = {condition(score(100): 1)})
#pragma omp declare variant(unmet) match(implementation = {requires(unified_shared_memory)})
static int where(void) { return 0; }

int side(void) { return 0; }
#pragma omp begin declare variant match(device = {kind(nohost)})
int side(void) { return 1; }
#pragma omp begin declare variant match(implementation = {atomic_default_mem_order(acq_rel)})
int side(void) { return 2; }
#pragma omp end declare variant
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {kind(any)})
static int only_a_variant(void) { return 5; }
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {arch(amdgcn)})
this is not even C
#pragma omp end declare variant

static int is_fast;
static int fast(void) { return 1; }
#pragma omp declare variant(fast) match(user = {condition(is_fast)})
static int speed(void) { return 0; }

static int first_on_device(int *cells)
{
    int first;
#pragma omp target is_device_ptr(cells) map(from: first)
    first = cells[0];
    return first;
}
#pragma omp declare variant(first_on_device) match(construct = {dispatch}) adjust_args(need_device_ptr: cells)
static int first(int *cells) { return -cells[0]; }

static void functions(void)
{
    int offloaded = !omp_is_initial_device(), team = 0, loop = 0;
#pragma omp parallel num_threads(1)
    {
        team = where();
#pragma omp for
        for (int i = 0; i < 1; i++)
            loop = where();
    }
    CHECK(where() * 100 + team * 10 + loop, offloaded ? 333 : 12);
    CHECK(side() * 10 + only_a_variant(), offloaded ? 25 : 5);
}

static void directives(void)
{
    for (int threads = 1; threads < 4; threads++) {
        int count = 0;
#pragma omp metadirective when(user = {condition(threads == 2)}: nothing) \
    when(implementation = {vendor(cray)}: teams) otherwise(parallel num_threads(threads) reduction(+: count))
        count++;
        CHECK(count, threads == 2 ? 1 : threads);
    }
    int count = 0;
#pragma omp begin metadirective when(device = {kind(gpu)}: parallel num_threads(2) reduction(+: count))
    count += at((int[]){1}, 0);
#pragma omp end metadirective
    CHECK(count, omp_is_initial_device() ? 1 : 2);
}

static void shape_of_launch(int offload)
{
    int teams = 0;
#pragma omp target map(teams) if(offload)
#pragma omp metadirective when(device = {kind(host)}: parallel for) otherwise(teams distribute num_teams(3))
    for (int i = 0; i < 1; i++)
        teams = omp_get_num_teams();
    CHECK(teams, offload && omp_get_num_devices() ? 3 : 1);
}

static void dispatches(void)
{
    int cells[1] = {6}, got[3];
#pragma omp target data map(to: cells)
    {
#pragma omp dispatch device(omp_get_default_device()) depend(in: cells) nowait
        got[0] = first(cells);
#pragma omp dispatch novariants(cells[0])
        got[1] = first(cells);
#pragma omp dispatch nocontext(cells[0])
        got[2] = first(cells);
    }
    CHECK(got[0] * 100 - got[1] * 10 - got[2], 666);
    omp_interop_t object = (omp_interop_t)1;
#pragma omp interop init(targetsync: object)
    CHECK(object == omp_interop_none, 1);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
}

int main(void)
{
    ON_BOTH(functions);
    ON_BOTH(directives);
    shape_of_launch(0);
    shape_of_launch(1);
    dispatches();
    CHECK(speed(), 0);
    is_fast = 1;
    CHECK(speed(), 1);
#pragma omp nothing
#pragma omp error at(execution) severity(warning) message("late")
    return failures != 0;
}
