#include "stub/session/leak_checker.h"

#include <elf.h>
#include <sched.h>

#include "arch/syscalls.h"
#include "base/alloc.h"
#include "dwarf/process/image.h"
#include "stub/session/process_view.h"

enum {
    NAMES_MAX_SIZE = 16 << 20
};

/* Whether the executable was linked with it, alone or in AddressSanitizer. The names are there
 * whether it defines them or takes them from a library that is not loaded yet. */
static bool process_has_leak_checker(struct process *process)
{
    static const char *const signs[] = { "__asan_init", "__lsan_init", "liblsan.so" };
    AUTO_PROCESS_VIEW struct process_view live = process_view_of(process);
    struct image image;
    if (!image_of_executable(&live.view, &image))
        return false;
    size_t size = MIN(image_dynamic_value(&image, DT_STRSZ), (uint64_t)NAMES_MAX_SIZE);
    AUTO_FREE char *names = xmalloc(size);
    size = live.view.read(&live.view, image_dynamic_address(&image, DT_STRTAB), names, size);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (memmem(names, size, signs[i], strlen(signs[i])))
            return true;
    }
    return false;
}

static uint64_t clone_number(const struct process *process)
{
    uint64_t clone = UINT64_MAX;
    syscall_number(process->arch, "clone", &clone);
    return clone;
}

void process_await_leak_check(struct process *process)
{
    process_catch_syscalls(process, process_has_leak_checker(process),
                           &(uint64_t){ clone_number(process) }, 1);
}

bool thread_starts_leak_check(struct thread *thread, uint64_t syscall)
{
    const struct arch *arch = thread->process->arch;
    uint64_t flags = 0;
    return syscall == clone_number(thread->process) &&
           thread_read_named_register(thread, syscall_abi_of(arch)->arguments[0], &flags) &&
           flags & CLONE_UNTRACED;
}
