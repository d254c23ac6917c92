/* Calling the host. runtime/abi/src/device.rs defines the protocol and these records. */
#pragma once
#include "../device.h"

enum request { REGION = 1, PRINT, EXIT, ABORT };

/* The host finds a copy of the `size` bytes at `payload` in the slot, if they fit. */
u64 __ferry_call_host(enum request request, u64 first, u64 second, u64 third, const void *payload, size_t size);
