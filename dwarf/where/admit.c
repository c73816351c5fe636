/* The proof that a trap does no harm at a place. */
#include <fnmatch.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/slow.h"
#include "dwarf/module/mapping.h"
#include "dwarf/module/relocated.h"
#include "dwarf/module/symbols.h"
#include "dwarf/where/code_map.h"
#include "dwarf/where/rseq.h"
#include "dwarf/where/where.h"

enum {
    SUGGESTION_MAX_DISTANCE = 256
};

/* A place, and what has been proved of it so far. */
struct proof {
    struct modules *modules;
    const struct where_place *place;
    const struct trap *trap;
    bool is_thumb;
    struct span function; /* Empty if none is known. */
    struct span instruction;
};

static struct error *refuse_data(uint64_t address)
{
    return error_new(ERROR_INVALID,
                     "0x%" PRIx64 " holds data, which a trap would corrupt; name an instruction",
                     address);
}

static struct error *prove_function(struct proof *proof)
{
    const struct where_place *place = proof->place;
    if (!place->module || !modules_is_code(proof->modules, place->address) ||
        !module_file_bytes(place->module, place->address, &(size_t){ 0 }))
        return error_new(ERROR_INVALID, "no file's code is at 0x%" PRIx64, place->address);
    const struct symbol *symbol = symbol_at(place->module, place->address);
    enum mapping_kind mapping = mapping_at(place->module, place->address).kind;
    if ((symbol && symbol->type == STT_OBJECT) || (mapping == MAPPING_DATA))
        return refuse_data(place->address);
    proof->function = code_function_around(place->module, place->address);
    if (proof->function.end || place->is_reached)
        return NULL;
    return error_new(ERROR_INVALID,
                     "no symbol, unwind entry or debug information shows a function at 0x%" PRIx64
                     "; name a place in one, or give the debug file with --debug-dir",
                     place->address);
}

static struct error *refuse_middle(const struct proof *proof)
{
    const struct where_place *place = proof->place;
    uint64_t start = place->address - 1;
    while (!(code_marks_at(place->module, proof->function, proof->is_thumb, start) & MARK_START))
        start--;
    return error_new(ERROR_INVALID,
                     "0x%" PRIx64 " is inside the instruction at 0x%" PRIx64
                     ", which a trap would corrupt; name that address",
                     place->address, start);
}

static struct error *prove_boundary(struct proof *proof)
{
    const struct where_place *place = proof->place;
    const struct arch *arch = module_arch(place->module);
    TRY(where_place_trap(place, arch, &proof->trap));
    proof->is_thumb = proof->trap != arch_trap_for(arch, false);
    unsigned marks = proof->function.end ? code_marks_at(place->module, proof->function,
                                                         proof->is_thumb, place->address)
                                         : 0;
    if (marks & MARK_DATA)
        return refuse_data(place->address);
    if (marks & MARK_INSIDE)
        return refuse_middle(proof);
    if (!(marks & MARK_START) && !place->is_reached)
        return error_new(ERROR_UNSUPPORTED,
                         "no known instruction leads to 0x%" PRIx64
                         ", so it may be data or padding; name the function or one of its lines",
                         place->address);
    size_t size = code_shape_at(place->module, place->address, proof->is_thumb).size;
    proof->instruction =
        (struct span){ place->address, place->address + (size ?: proof->trap->size) };
    return NULL;
}

/* An instruction that was written over the code before the place may reach into it, so those bytes
 * count too. Operands that the loader fills in do not. */
static struct error *prove_unchanged(const struct proof *proof)
{
    struct module *module = proof->place->module;
    uint64_t address = proof->place->address;
    size_t before = proof->function.end ? address - proof->function.start : 0, file_size = 0;
    uint64_t start = address - MIN(before, INSTRUCTION_MAX_SIZE - 1U);
    size_t size = proof->instruction.end - start;
    uint8_t memory[2 * INSTRUCTION_MAX_SIZE];
    const uint8_t *file = module_file_bytes(module, start, &file_size);
    if (file_size < size || !view_read(modules_view(proof->modules), start, memory, size))
        return error_fault(address);
    for (size_t i = 0; i < size; i++) {
        if (memory[i] != file[i] && (start + i == address || !relocated_holds(module, start + i)))
            return error_new(ERROR_INVALID,
                             "the code at 0x%" PRIx64 " is not what %s has there: the program or "
                             "another tool has changed it; name another place, or remove that tool",
                             start + i, module_path(module));
    }
    return NULL;
}

static struct error *prove_instruction(struct proof *proof)
{
    TRY(prove_function(proof));
    TRY(prove_boundary(proof));
    return prove_unchanged(proof);
}

static bool would_admit(const struct proof *refused, uint64_t address)
{
    struct where_place place = *refused->place;
    place.address = address;
    place.is_reached = false;
    struct proof proof = { .modules = refused->modules, .place = &place };
    return span_holds(refused->function, address) && !error_discard(prove_instruction(&proof)) &&
           !rseq_section_broken_by(place.module, proof.instruction);
}

/* Preferably just after the section, which a thread passes once for each commit. 0 for none. */
static uint64_t nearby_place(const struct proof *refused, const struct rseq_section *section)
{
    for (uint64_t distance = 0; distance < SUGGESTION_MAX_DISTANCE; distance++) {
        if (would_admit(refused, section->span.end + distance))
            return section->span.end + distance;
        if (would_admit(refused, section->span.start - distance))
            return section->span.start - distance;
    }
    return 0;
}

static struct error *prove_outside_rseq(const struct proof *proof)
{
    const struct where_place *place = proof->place;
    const struct rseq_section *section = rseq_section_broken_by(place->module, proof->instruction);
    if (!section)
        return NULL;
    AUTO_FREE char *nearby = code_place_name(place->module, nearby_place(proof, section));
    return error_new(ERROR_UNSUPPORTED,
                     "0x%" PRIx64 " belongs to a restartable sequence (rseq), which a trap would "
                     "break; use %s instead",
                     place->address, nearby);
}

/* Valgrind runs translated copies of the code, and ends a program that leaves what it knows. */
static struct error *prove_run_natively(struct modules *modules)
{
    if (!modules_count(modules) ||
        fnmatch("*/valgrind/*-linux", module_path(modules_at(modules, 0)), 0) != 0)
        return NULL;
    return error_new(ERROR_UNSUPPORTED, "the program runs under Valgrind, where a change to its "
                                        "code would end it; run it by itself, or use vgdb");
}

struct error *where_admit(struct modules *modules, const struct where_place *place,
                          const struct trap **trap)
{
    struct proof proof = { .modules = modules, .place = place };
    TRY(prove_run_natively(modules));
    TRY(prove_instruction(&proof));
    TRY(prove_outside_rseq(&proof));
    TRY(slow_work_check()); /* A proof that was cut short may have missed something. */
    *trap = proof.trap;
    return NULL;
}
