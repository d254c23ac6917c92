// provides: __ferry_device_function
#include "../device.h"

extern const struct {
    u64 count;
    struct {
        void *pointer, *code;
    } entries[];
} __ferry_indirect_table;

/* What this module calls for a pointer, which is a function's handle or the host's address of an `indirect` one. */
NOINLINE __attribute__((pure)) void *__ferry_device_function(void *function)
{
    u64 low = 0, high = __ferry_indirect_table.count;
    while (low < high) {
        u64 middle = (low + high) / 2, pointer = (u64)__ferry_indirect_table.entries[middle].pointer;
        if (pointer == (u64)function)
            return __ferry_indirect_table.entries[middle].code;
        if (pointer < (u64)function)
            low = middle + 1;
        else
            high = middle;
    }
    /* A GPU does not check a call, and would run whatever the low bits lead to. */
    __builtin_trap();
}
