#include "stub/inspect/invoke/open.h"

#include <ctype.h>
#include <errno.h>

#include "base/path.h"
#include "stub/inspect/invoke/progress.h"

struct error *invocation_file_search(const struct invocation *invocation,
                                     struct file_search *search)
{
    TRY(path_require_directory("--sysroot", invocation->sysroot));
    ARRAY_EACH(const char *, directory, &invocation->debug_dirs)
        TRY(path_require_directory("--debug-dir", *directory));
    *search = (struct file_search){
        .sysroot = invocation->sysroot,
        .debug_dirs = (const char *const *)utarray_front(&invocation->debug_dirs),
        .debug_dir_count = utarray_len(&invocation->debug_dirs),
        .progress = !invocation->from_monitor && progress_is_wanted() ? progress_show : NULL,
    };
    return NULL;
}

struct error *invocation_open_target(struct invocation *invocation, struct target **owned)
{
    if (invocation->target)
        return NULL;
    struct file_search search;
    TRY(invocation_file_search(invocation, &search));
    struct snapshot_options options = { 0 };
    if (invocation->command->choose_snapshot)
        invocation->command->choose_snapshot(invocation, &options);
    TRY(invocation->core ? target_open_core(invocation->core, invocation->exe, &search, owned)
                         : target_snapshot(invocation->pid, &options, &search, owned));
    invocation->target = *owned;
    return NULL;
}

struct error *invocation_open_file(const struct invocation *invocation, struct modules **modules)
{
    struct file_search search;
    TRY(invocation_file_search(invocation, &search));
    AUTO_DEBUG_FILES struct debug_files *files = debug_files_new(&search);
    return modules_open_file(invocation->operands[0], files, modules);
}

void output_module_warnings(struct output *output, struct modules *modules)
{
    for (char *warning; (warning = modules_take_warning(modules)); free(warning))
        output_warn(output, "%s", warning);
}

static struct error *parse_address(const char *text, uint64_t *address)
{
    static const char spaces[] = " \t\r\n";
    const char *digits = text + strspn(text, spaces);
    digits += *digits == '*';
    char *end;
    errno = 0;
    *address = strtoull(digits, &end, 16);
    if (!isxdigit((unsigned char)*digits) || errno || end[strspn(end, spaces)])
        return error_new(ERROR_USAGE, "'%s' is not an address; write it in hex, as 0x401136", text);
    return NULL;
}

struct error *invocation_addresses(const struct invocation *invocation, UT_array *addresses)
{
    for (size_t i = 1; i < invocation->operand_count; i++) {
        uint64_t address;
        TRY(parse_address(invocation->operands[i], &address));
        utarray_push_back(addresses, &address);
    }
    return NULL;
}

struct error *error_not_covered(const struct module *module, const char *what, uint64_t address)
{
    return error_new(
        ERROR_NOT_FOUND,
        "%s has no %s for 0x%jx; give an address as the file has it, not as it is loaded",
        module_path(module), what, (uintmax_t)address);
}
