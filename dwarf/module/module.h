/* An ELF file as a program has it loaded: a debug file (dwarf/file/store.h) and a bias. Files are
 * opened on first need, which is slow work (base/slow.h).
 *
 * Every address that dwarf/ takes or gives is an address in the program, with the bias applied.
 * Only what is read from libdw or libelf directly, or kept for a file, needs module_bias. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/error.h"
#include "dwarf/file/store.h"
#include "dwarf/span.h"
#include "dwarf/view.h"

struct module;

/* All the modules of one program. */
struct modules;

/* A range of the program's address space. */
struct region {
    uint64_t start, end;
    uint64_t offset;  /* In the file. */
    uint64_t inode;   /* 0 if unknown. */
    const char *path; /* As the target names it; "[vdso]"; NULL for other memory. */
    bool executable;  /* Also true where that is not known. */
    bool is_deleted;  /* Whatever `path` names now is another file. */
    bool is_local;    /* The user gave the path, so it names a file on this machine. */
};

/* The length of a mapped file's path without the " (deleted)" that the kernel may have added. */
size_t path_length_undeleted(const char *path);

/* How to reach a program's files. Embed it to give `open_region` a context. */
struct module_source {
    struct view *view;
    int root_fd; /* Where the target's paths resolve, as for rootpath_open; -1 for nowhere. */

    /* A descriptor for the very file that is mapped, even if its path now names another, or -1 to
     * have the path tried. May be NULL. */
    int (*open_region)(struct module_source *source, const struct region *region);

    /* Whether memory shows that `elf` is not the file that begins at `start`. It is asked where no
     * build id tells. May be NULL. */
    bool (*rules_out)(struct module_source *source, uint64_t start, Elf *elf,
                      const struct elf_headers *headers);

    /* Appends the program's perf map from `offset` on, if it has one. May be NULL. */
    void (*read_perf_map)(struct module_source *source, uint64_t offset, struct buffer *out);
};

/* An empty set, for modules_update. `source` must outlive it. */
struct modules *modules_new(struct module_source *source, struct debug_files *files);

/* Makes the set match `regions`, which are sorted by address, and copied. The module that holds
 * `entry_point` is the executable, unless it is a loader that was told to run another.
 * Modules that are still mapped stay, with all that they have
 * cached; the others are freed. One that did without a download which has since arrived is freed
 * too, and loaded anew. */
void modules_update(struct modules *modules, const struct region *regions, size_t count,
                    uint64_t entry_point);

/* A set of one module, with no bias: the file at `path` on this machine. The error says whether
 * the file is missing, not ELF or truncated. */
MUST_USE struct error *modules_open_file(const char *path, struct debug_files *files,
                                         struct modules **modules);

/* Accepts NULL. */
void modules_free(struct modules *modules);

static inline void cleanup_modules(struct modules **modules)
{
    modules_free(*modules);
}

#define AUTO_MODULES CLEANUP(cleanup_modules)

/* The program's memory; NULL for a file opened by itself. */
struct view *modules_view(const struct modules *modules);

/* The store that they share. */
struct debug_files *modules_files(const struct modules *modules);

/* The module mapped at `address`, or NULL. */
struct module *modules_find(struct modules *modules, uint64_t address);

/* The region that holds `address`, or NULL. */
const struct region *modules_region_at(const struct modules *modules, uint64_t address);

/* Whether the program could run code at `address`, in a module or not. */
bool modules_is_code(const struct modules *modules, uint64_t address);

/* The executable first, then the others by address. */
size_t modules_count(const struct modules *modules);
struct module *modules_at(struct modules *modules, size_t index);

/* Reads from the file mapped at `address`, for memory that a core leaves out. Returns how many
 * leading bytes it could read. */
size_t modules_read_file(struct modules *modules, uint64_t address, void *bytes, size_t size);

/* The oldest problem with a file that has not been taken yet, for the caller to show and free, or
 * NULL. Each is raised once for all the sets that share a store. */
char *modules_take_warning(struct modules *modules);

/* As the target names it. */
const char *module_path(const struct module *module);

/* In hexadecimal, for the caller to free; NULL if it has none. Opens no file. */
char *module_build_id_text(const struct module *module);

/* The addresses that its segments span. */
uint64_t module_start(const struct module *module);
uint64_t module_end(const struct module *module);

/* Its ELF entry point. */
uint64_t module_entry(const struct module *module);

/* NULL only for a cubin, which has lines but cannot be debugged; the second call refuses that. */
const struct arch *module_arch(struct module *module);
MUST_USE struct error *module_require_arch(struct module *module);

/* What to add to an address in the module's DWARF to get the address in the program. */
uint64_t module_bias(struct module *module);

/* Its first program header of this type, such as PT_TLS, without the bias, or NULL. Opens no
 * file. */
const GElf_Phdr *module_segment(const struct module *module, uint32_t type);

/* All of them. Sets *count. */
const GElf_Phdr *module_segments(const struct module *module, size_t *count);

/* The file that is loaded; NULL if it cannot be found. */
Elf *module_elf(struct module *module);

/* What the file has for `address`, up to the end of that segment; NULL if it has nothing. */
const uint8_t *module_file_bytes(struct module *module, uint64_t address, size_t *size);

/* The addresses of the file's section with this name; empty if there is none. */
struct span module_section_span(struct module *module, const char *name);

/* Has modules_update load it anew, with the file that debug_files_adopt is about to bring. */
void module_outdate(struct module *module);

/* NULL if there is no debug information. */
Dwarf *module_dwarf(struct module *module);

/* The same, with an error that says why there is none. */
MUST_USE struct error *module_require_dwarf(struct module *module, Dwarf **dwarf);

/* A slot in which another part of dwstub keeps what it has worked out about a module. `kind` is a
 * constant whose address names the slot. */
struct module_cache {
    size_t size;
    void (*release)(void *cache); /* Frees what the cache points to. May be NULL. */
};

/* The module's cache of this kind: `size` bytes, zeroed on first use, freed with the module. */
void *module_cache(struct module *module, const struct module_cache *kind);
