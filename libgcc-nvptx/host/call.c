// provides: __ferry_call_host ferry_run_on_host
#include "host.h"

enum { SLOT_COUNT = 64, MAX_MOVES = 16, PAYLOAD_BYTES = 16 * 1024 };
enum turn { DEVICE_TURN, HOST_TURN };
enum command { READ = 1, READ_STRING, WRITE, FINISH };

struct move {
    char *address;
    u32 offset, size;
};

struct __attribute__((aligned(64))) slot {
    u32 turn, request, command, move_count;
    u64 arguments[5], result;
    struct move moves[MAX_MOVES];
    char payload[PAYLOAD_BYTES];
};

extern struct {
    struct slot *slots;
    u32 locks[SLOT_COUNT];
} __ferry_host_calls;

static u32 claim_slot(void)
{
    u32 index = (team_num() + thread_y()) * 32 + thread_x();
    while (!try_lock(&__ferry_host_calls.locks[index % SLOT_COUNT])) {
        index++;
        relax();
    }
    return index % SLOT_COUNT;
}

static void wait_for_host(struct slot *slot)
{
    u32 turn = HOST_TURN;
    __asm__ volatile("st.release.sys.global.u32 [%0], %1;" :: "l"(&slot->turn), "r"(turn) : "memory");
    do {
        relax();
        __asm__ volatile("ld.acquire.sys.global.u32 %0, [%1];" : "=r"(turn) : "l"(&slot->turn) : "memory");
    } while (turn != DEVICE_TURN);
}

static void carry_out(enum command command, struct move move, char *payload)
{
    payload += move.offset;
    if (command == READ_STRING) {
        for (u32 i = 0; i < move.size && (payload[i] = move.address[i]); i++)
            ;
    } else if (command == READ) {
        __builtin_memcpy(payload, move.address, move.size);
    } else {
        __builtin_memcpy(move.address, payload, move.size);
    }
}

NOINLINE u64 __ferry_call_host(enum request request, u64 first, u64 second, u64 third, const void *payload, size_t size)
{
    u32 index = claim_slot();
    struct slot *slot = &__ferry_host_calls.slots[index];
    slot->request = request;
    slot->arguments[0] = first;
    slot->arguments[1] = second;
    slot->arguments[2] = third;
    if (size <= PAYLOAD_BYTES)
        __builtin_memcpy(slot->payload, payload, size);
    enum command command;
    do {
        wait_for_host(slot);
        command = slot->command;
        for (u32 i = 0, count = slot->move_count; i < count; i++)
            carry_out(command, slot->moves[i], slot->payload);
    } while (command != FINISH);
    u64 result = slot->result;
    release(&__ferry_host_calls.locks[index]);
    return result;
}

void ferry_run_on_host(const void *region, void *operands, size_t size)
{
    __ferry_call_host(REGION, (u64)region, (u64)operands, size, operands, size);
}
