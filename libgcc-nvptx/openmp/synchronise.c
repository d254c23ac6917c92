// provides: ferry_barrier ferry_single ferry_cancel ferry_proc_bind ferry_broadcast __ferry_broadcast_buffer
/* The contracts of the `ferry_` entry points are in runtime/abi/src/threads.rs. */
#include "../device.h"

int ferry_barrier(void)
{
    team_barrier();
    return 0;
}

int ferry_single(void) { return thread_num() == 0; }

/* cancel-var is false on the device. */
int ferry_cancel(int construct, int activate) { return 0; }

/* bind-var is false on the device, so the clause has no effect (OpenMP 5.2, 10.1.3). */
void ferry_proc_bind(int policy) {}

SHARED char __ferry_broadcast_buffer[256];

void ferry_broadcast(char *data, size_t size, int is_source)
{
    if (num_threads() == 1)
        return;
    for (size_t done = 0; done < size; done += sizeof __ferry_broadcast_buffer) {
        size_t part = size - done < sizeof __ferry_broadcast_buffer ? size - done : sizeof __ferry_broadcast_buffer;
        if (is_source)
            __builtin_memcpy(__ferry_broadcast_buffer, data + done, part);
        block_vote(1);
        if (!is_source)
            __builtin_memcpy(data + done, __ferry_broadcast_buffer, part);
        block_vote(1);
    }
}
