// Allocators keep to their traits.
// flags: -fopenmp
// devices: host
// env: OMP_ALLOCATOR=omp_default_mem_space:alignment=512
// fails: cannot provide 2000 bytes
#include <assert.h>
#include <omp.h>
#include <stdint.h>

static omp_allocator_handle_t pool(omp_uintptr_t fallback, omp_allocator_handle_t other)
{
    omp_alloctrait_t traits[] = {
        {omp_atk_pool_size, 1000}, {omp_atk_alignment, 64}, {omp_atk_fallback, fallback}, {omp_atk_fb_data, other}};
    return omp_init_allocator(omp_default_mem_space, 4, traits);
}

int main(void)
{
    assert((uintptr_t)omp_alloc(1, omp_null_allocator) % 512 == 0);
    assert(!omp_alloc(0, omp_default_mem_alloc));
    assert(!omp_calloc(SIZE_MAX / 2, 4, omp_default_mem_alloc));
    assert(omp_init_allocator(omp_default_mem_space, 1, &(omp_alloctrait_t){omp_atk_alignment, 3}) == omp_null_allocator);

    assert(omp_init_allocator(omp_default_mem_space, 1, &(omp_alloctrait_t){omp_atk_preferred_device, 2}));

    omp_allocator_handle_t strict = pool(omp_atv_null_fb, 0), chained = pool(omp_atv_allocator_fb, strict);
    char *first = omp_calloc(600, 1, chained), *second = omp_aligned_alloc(4096, 600, chained);
    assert(first && (uintptr_t)first % 64 == 0 && first[599] == 0);
    assert(second && (uintptr_t)second % 4096 == 0);
    assert(!omp_alloc(600, chained));
    second[599] = 7;
    second = omp_realloc(second, 900, omp_null_allocator, omp_null_allocator);
    assert(second[599] == 7 && !omp_alloc(200, strict));
    omp_free(second, omp_null_allocator);
    assert(omp_alloc(1000, strict));
    assert(omp_alloc(3000, pool(omp_atv_default_mem_fb, 0)));
    omp_alloc(2000, pool(omp_atv_abort_fb, 0));
}
