#include "stub/session/system_hooks.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/alloc.h"
#include "dwarf/where/sandbox.h"
#include "protocol/agent/opcodes.h"
#include "protocol/agent/programs.h"
#include "stub/session/escapes.h"
#include "stub/session/heirs.h"
#include "stub/session/jumps.h"
#include "stub/session/presence.h"

static const struct reg *argument_register(const struct reg_layout *layout, unsigned index)
{
    return reg_by_name(layout, syscall_abi_of(layout->arch)->arguments[index]);
}

/* The kernel withholds such privileges from a traced process, unless the tracer has them all. */
static bool would_lose_privileges(struct program *program, struct hit *hit, unsigned path_index)
{
    struct regfile *registers = &hit->thread.registers;
    char path[PATH_MAX] = "";
    uint64_t address = 0, directory = (uint64_t)AT_FDCWD;
    if (procfs_may_trace_anyone())
        return false;
    regfile_get(registers, argument_register(registers->layout, path_index), &address);
    if (path_index)
        regfile_get(registers, argument_register(registers->layout, 0), &directory);
    program->view->read(program->view, address, path, sizeof path - 1);
    AUTO_FREE char *start = path[0] == '/'               ? xstrdup("root")
                            : (int)directory == AT_FDCWD ? xstrdup("cwd")
                                                         : xasprintf("fd/%d", (int)directory);
    AUTO_FREE char *seen =
        xasprintf("/proc/%d/%s%s%s", hit->vfork_child ?: program->snapshot.live_tid, start,
                  path[0] ? "/" : "", path);
    struct stat status;
    return (stat(seen, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(seen, "security.capability", NULL, 0) > 0;
}

static bool prepare_for_exec(struct program *program, struct hit *hit, unsigned path_index)
{
    if (would_lose_privileges(program, hit, path_index))
        return false;
    if (hit->vfork_child)
        heir_announce(program, hit->vfork_child);
    else
        error_free(presence_expect_exec(program));
    return false;
}

static bool hit_execve(struct hook *hook, struct hit *hit)
{
    return prepare_for_exec(hook->program, hit, 0);
}

static bool hit_execveat(struct hook *hook, struct hit *hit)
{
    return prepare_for_exec(hook->program, hit, 1);
}

static enum hook_wait wait_anyway(struct hook *hook UNUSED, struct hit *hit UNUSED)
{
    return HOOK_WAITS;
}

/* The thread has told the others to make no more calls, but one may be just short of its last. */
static bool hit_filtering(struct hook *hook, struct hit *hit UNUSED)
{
    struct jumps *jumps = hook->program->jumps;
    if (jumps->patcher.mutes)
        return false;
    jumps_silence(jumps);
    jumps->patcher.mutes = jumps->has_changed = true;
    error_free(hooks_commit(hook->program));
    return false;
}

static enum hook_wait ignore(struct hook *hook UNUSED, struct hit *hit UNUSED)
{
    return HOOK_IGNORES;
}

static const struct hook_ops at_execve = { hit_execve, .filter_record = wait_anyway,
                                           .sees_vforks = true };
static const struct hook_ops at_execveat = { hit_execveat, .filter_record = wait_anyway,
                                             .sees_vforks = true };
static const struct hook_ops at_filtering = { hit_filtering, .filter_record = wait_anyway };
static const struct hook_ops unheard = { .filter_record = ignore };

static const struct {
    const char *name;
    const struct hook_ops *ops;
    uint32_t arguments[2]; /* Only a call that has those which are not 0 counts. */
    enum order_kind kind;
} functions[] = {
    { "execve", .ops = &at_execve },
    { "execveat", .ops = &at_execveat },
    { "prctl", &at_filtering, { PR_SET_SECCOMP }, ORDER_SILENCES },
    { "prctl", &at_filtering, { PR_SET_SYSCALL_USER_DISPATCH }, ORDER_SILENCES },
    { "syscall", &at_filtering, { SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH }, ORDER_SILENCES },
    { "syscall", &at_filtering, { SYS_seccomp }, ORDER_SILENCES },
    { "syscall", &at_filtering, { SYS_prctl, PR_SET_SECCOMP }, ORDER_SILENCES },
    { "_dl_find_object", &unheard, .kind = ORDER_FINDS_OBJECTS },
    { "_Unwind_Find_FDE", &unheard, .kind = ORDER_FINDS_FRAMES },
};

/* Turns the truth on the stack into whether this argument is `wanted` too. */
static void add_test(struct buffer *code, const struct reg *argument, uint32_t wanted)
{
    const uint8_t load[] = { AGENT_REG, 0, (uint8_t)argument->number, AGENT_ZERO_EXT, 32 };
    const uint8_t test[] = { AGENT_CONST16, (uint8_t)(wanted >> 8), (uint8_t)wanted, AGENT_EQUAL,
                             AGENT_BIT_AND };
    buffer_add(code, load, sizeof load);
    buffer_add(code, test, sizeof test);
}

static struct hook_code code_for(const struct program *program, size_t row)
{
    const uint32_t *wanted = functions[row].arguments;
    struct hook_code code = { .kind = functions[row].kind };
    AUTO_BUFFER struct buffer test = { 0 };
    buffer_add(&test, (uint8_t[]){ AGENT_CONST8, 1 }, 2);
    for (unsigned i = 0; i < COUNT_OF(functions[row].arguments) && wanted[i]; i++)
        add_test(&test, argument_register(program->snapshot.layout, i), wanted[i]);
    buffer_add_char(&test, AGENT_END);
    if (wanted[0])
        programs_add(&code.conditions, &test);
    return code;
}

static void remove_hooks(void *cache)
{
    for (size_t row = 0; row < COUNT_OF(functions); row++)
        hook_remove((struct hook *)cache + row);
}

/* None is worth a trap: an exec is then noticed a moment late. */
static void insert_in(struct program *program, struct module *module)
{
    static const struct module_cache kind = { COUNT_OF(functions) * sizeof(struct hook),
                                              remove_hooks };
    struct hook *hooks = (struct hook *)module_cache(module, &kind);
    bool is_executable = module == modules_at(program->modules, 0);
    for (size_t row = 0; row < COUNT_OF(functions) && !slow_work_cancelled(); row++) {
        if (hooks[row].program)
            continue;
        hooks[row] = (struct hook){ functions[row].ops, .program = program };
        const struct symbol *symbol =
            (is_executable ? symbol_named : symbol_exported)(module, functions[row].name);
        struct where_place place = { module, .address = symbol ? symbol->address : 0 };
        AUTO_HOOK_CODE struct hook_code code = code_for(program, row);
        const struct trap *trap;
        if (symbol && symbol->type == STT_FUNC)
            error_free(where_admit(program->modules, &place, &trap)
                           ?: jump_add(program->jumps, &hooks[row], &place, &code));
    }
}

void system_hooks_insert(struct program *program)
{
    for (size_t i = 0;
         program->jumps && !program->jumps->refusal && i < modules_count(program->modules); i++) {
        struct module *module = modules_at(program->modules, i);
        bool is_runtime = i > 0 && module_is_runtime_library(module);
        /* AArch64's loader has a prctl of its own, and EINVAL has PR_SET_SECCOMP's number. */
        if (!is_runtime && module_may_sandbox_itself(module, i == 0))
            jumps_silence(program->jumps);
        if (i == 0 || is_runtime)
            insert_in(program, module);
    }
}
