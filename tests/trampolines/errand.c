/* An errand must take its thread home with no help from a tracer. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "tests/trampolines/rig.h"

enum {
    SPARE_DESCRIPTOR = 77,
    MOST_CODE = 180,
};

static bool child_has(int fd)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", rig.child, fd);
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Has the child duplicate a descriptor, entering with `kept` in the keeper. */
static void run_errand(bool opens, int kept)
{
    const struct syscall_abi *abi = syscall_abi_of(rig.arch);
    uint64_t mask = UINT64_C(1) << (SIGRTMIN + (int)random_below(20));
    uint64_t blocked = ~(UINT64_C(1) << (SIGTRAP - 1));
    AUTO_BUFFER struct buffer code = { 0 };
    struct errand errand;
    rig_shuffle();
    regfile_set(&rig.start, rig.layout->pc, rig.window.address);
    struct errand_plan plan = { address_of(rig.arena->routine), &rig.start, mask, "a name" };
    assert(trampoline_make_errand(&plan, &code, &errand));
    assert(errand.text - plan.address <= MOST_CODE);
    assert(strcmp(code.data + (errand.text - plan.address), plan.text) == 0);
    rig_put_code(rig.arena->routine, &code);

    AUTO_REGFILE struct regfile registers = regfile_copy(&rig.start);
    const uint64_t arguments[] = { STDERR_FILENO, SPARE_DESCRIPTOR, 0, 3, 4, 5 };
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        regfile_set(&registers, reg_by_name(rig.layout, abi->arguments[i]), arguments[i]);
    regfile_set(&registers, reg_by_name(rig.layout, abi->number), SYS_dup3);
    regfile_set(&registers, errand.keeper, (uint64_t)kept);
    regfile_set(&registers, rig.layout->pc, opens ? errand.opening : errand.other);
    rig_set_registers(&registers);
    assert(ptrace(PTRACE_SETSIGMASK, rig.child, sizeof blocked, &blocked) == 0);
    rig_finish();
    assert(ptrace(PTRACE_GETSIGMASK, rig.child, sizeof blocked, &blocked) == 0 && blocked == mask);
}

void test_errand(void)
{
    for (unsigned round = 0; round < 10; round++) {
        run_errand(false, -1);
        assert(child_has(SPARE_DESCRIPTOR));
        run_errand(round % 2, round % 2 ? STDERR_FILENO : SPARE_DESCRIPTOR);
        assert(!child_has(SPARE_DESCRIPTOR) && child_has(STDERR_FILENO));
    }

    AUTO_BUFFER struct buffer code = { 0 };
    struct errand_plan far = { rig.window.address + (UINT64_C(1) << 27), .home = &rig.start };
    assert(trampoline_make_errand(&far, &code, &(struct errand){ 0 }) ==
           (rig.arch == &arch_x86_64));
}
