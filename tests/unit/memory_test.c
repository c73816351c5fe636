#include <fcntl.h>
#include <unistd.h>

#include "stub/linux/memory.h"
#include "tests/unit/unit.h"

static const uint8_t trap = 0xcc, code = 0x55;

TEST(memory, restoring_replaces_only_our_bytes)
{
    struct memory memory = { memory_open(getpid()), getpid() };
    volatile uint8_t bytes[] = { trap, 1 };
    ck_assert(memory_restore(&memory, (uintptr_t)&bytes[0], &trap, &code, 1));
    ck_assert(memory_restore(&memory, (uintptr_t)&bytes[1], &trap, &code, 1));
    ck_assert(bytes[0] == code && bytes[1] == 1);
    close(memory.fd);
}

TEST(memory, restoring_equal_bytes_needs_no_write)
{
    struct memory unwritable = { open("/proc/self/mem", O_RDONLY), .tid = 0 };
    ck_assert(!memory_restore(&unwritable, (uintptr_t)&trap, &trap, &code, 1));
    ck_assert(memory_restore(&unwritable, (uintptr_t)&trap, &trap, &trap, 1));
    close(unwritable.fd);
}
