/* A seccomp filter, run on a call of which more and more is known. */
#include <assert.h>

#include "base/alloc.h"
#include "stub/linux/seccomp_filter.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seccomp(struct input input)
{
    struct intended_call call = { .number = input_number(&input, 1) };
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        call.arguments[i] = input_number(&input, 2) * UINT64_C(0x100000001);
    size_t length = input.size / sizeof(struct sock_filter),
           size = length * sizeof(struct sock_filter);
    AUTO_FREE struct sock_filter *program = xmemdup(input.bytes, size, size);

    /* What is allowed whatever an argument is, must be allowed for the one that it is. */
    bool was_allowed = false;
    for (unsigned count = 0; count <= SYSCALL_ARGUMENT_COUNT; count++) {
        call.known = (1U << count) - 1;
        bool is_allowed = seccomp_filter_allows(program, length, &call);
        assert(is_allowed || !was_allowed);
        was_allowed = is_allowed;
    }
}
