/* Preloaded into dwstub, makes every x86 thread seem to have a shadow stack. Few machines do. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdint.h>
#include <sys/uio.h>

enum {
    GET_REGSET = 0x4204,
    NOTE_SHADOW_STACK = 0x204,
};

long ptrace(int request, int tid, long address, void *data)
{
    long (*real)(int, int, long, void *) = dlsym(RTLD_NEXT, "ptrace");
    if (request != GET_REGSET || address != NOTE_SHADOW_STACK)
        return real(request, tid, address, data);
    struct iovec *image = data;
    *(uint64_t *)image->iov_base = 0x7f0000001000;
    image->iov_len = sizeof(uint64_t);
    return 0;
}
