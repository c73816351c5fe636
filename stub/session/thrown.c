#include "stub/session/thrown.h"

#include "base/alloc.h"
#include "base/text.h"
#include "dwarf/module/symbols.h"
#include "stub/session/code.h"

enum {
    MAX_TEXT_SIZE = 4096,
    MAX_BASES = 64, /* Looked at for one exception. */
    WORD = 8,

    /* The Itanium C++ ABI, for 64 bits: from the unwinder's header, back to the type and on to the
     * object. A dependent exception has the first one's object in the type's place, or with
     * libc++abi in the word before. */
    TYPE_BEFORE_HEADER = 10 * WORD,
    OBJECT_AFTER_HEADER = 4 * WORD,
    WHAT_IN_VTABLE = 2 * WORD, /* After the two destructors. */

    /* A Rust vtable has a destructor, a size, an alignment and then the methods. */
    VTABLE_SIZE = WORD,
    VTABLE_METHODS = 3 * WORD,
    STACK_REACH = 1 << 16,
    PANIC_DEPTH = 8, /* Of the runtime's own frames. */
};

/* 0 if it cannot be read. */
static uint64_t word_at(struct frame *frame, uint64_t address)
{
    uint64_t word = 0;
    return view_read(frame->stack->view, address, &word, sizeof word) ? word : 0;
}

static uint64_t argument(struct frame *frame, unsigned index)
{
    const struct arch *arch = frame->stack->view->arch;
    uint64_t value = 0;
    if (arch->address_size == WORD)
        frame_get_register(frame, arch->abi->arguments.integers[index], &value);
    return value;
}

/* Up to a NUL, or `size` bytes. NULL if it cannot be read. */
static char *text_at(struct frame *frame, uint64_t address, uint64_t size)
{
    struct view *view = frame->stack->view;
    char bytes[MAX_TEXT_SIZE] = "";
    size_t length = size ? view->read(view, address, bytes, MIN(size, sizeof bytes)) : 0;
    if (size && !length)
        return NULL;
    AUTO_BUFFER struct buffer text = { 0 };
    text_add_utf8(&text, bytes, strnlen(bytes, length));
    if (size > length && strnlen(bytes, length) == length)
        buffer_add_text(&text, "...");
    return buffer_take(&text);
}

static const char *symbol_name_at(struct frame *frame, uint64_t address)
{
    struct module *module = modules_find(frame->stack->modules, address);
    const struct symbol *symbol = module ? symbol_at(module, address) : NULL;
    return symbol ? symbol->name : "";
}

static char *mangled_name_of(struct frame *frame, uint64_t type_info)
{
    return text_at(frame, word_at(frame, type_info + WORD), UINT64_MAX);
}

/* Where the object's std::runtime_error or std::logic_error is, or 0. Either keeps a pointer to its
 * message after its vtable's. */
static uint64_t find_error_base(struct frame *frame, uint64_t type_info, uint64_t object,
                                unsigned *budget)
{
    AUTO_FREE char *name = *budget ? mangled_name_of(frame, type_info) : NULL;
    if (!name)
        return 0;
    --*budget;
    if (!strcmp(name, "St13runtime_error") || !strcmp(name, "St11logic_error"))
        return object;
    const char *kind = symbol_name_at(frame, word_at(frame, type_info));
    uint64_t fields = type_info + UINT64_C(2) * WORD;
    if (strstr(kind, "__si_class_type_info"))
        return find_error_base(frame, word_at(frame, fields), object, budget);
    uint64_t count = strstr(kind, "__vmi_class_type_info") ? word_at(frame, fields) >> 32 : 0;
    uint64_t found = 0;
    for (uint64_t base = fields + WORD; !found && *budget && count-- > 0; base += 2L * WORD) {
        uint64_t flags = word_at(frame, base + WORD), offset = (uint64_t)((int64_t)flags >> 8);
        if (flags & 1) /* A virtual base, whose offset is in the vtable. */
            offset = word_at(frame, word_at(frame, object) + offset);
        found = find_error_base(frame, word_at(frame, base), object + offset, budget);
    }
    return found;
}

/* A class that overrides what() may have another message than its base keeps. */
static bool has_standard_what(struct frame *frame, uint64_t base)
{
    uint64_t method = word_at(frame, word_at(frame, base) + WHAT_IN_VTABLE);
    AUTO_FREE char *name = code_address_name(frame->stack->modules, method) ?: xstrdup("");
    name[strcspn(name, "@")] = '\0';
    return !strcmp(name, "std::runtime_error::what") || !strcmp(name, "std::logic_error::what");
}

static char *message_of(struct frame *frame, const char *name, uint64_t type_info, uint64_t object)
{
    if (strcmp(name, "PKc") == 0)
        return text_at(frame, word_at(frame, object), UINT64_MAX);
    int32_t number;
    if (strcmp(name, "i") == 0 && view_read(frame->stack->view, object, &number, sizeof number))
        return xasprintf("%d", number);
    uint64_t base = find_error_base(frame, type_info, object, &(unsigned){ MAX_BASES });
    return base && has_standard_what(frame, base)
               ? text_at(frame, word_at(frame, base + WORD), UINT64_MAX)
               : NULL;
}

bool thrown_read_exception(struct frame *frame, struct thrown *thrown)
{
    static const uint64_t language_mask = 0xffffff00, cxx = 0x432b2b00; /* "C++" */
    static const uint64_t llvm = 0x434c4e47;                            /* "CLNG" */
    uint64_t header = argument(frame, 0), class = word_at(frame, header);
    if (!header || (class & language_mask) != cxx)
        return !header;
    uint64_t primary = header - TYPE_BEFORE_HEADER - (class >> 32 == llvm ? WORD : 0);
    uint64_t object = class & 1 ? word_at(frame, primary) : header + OBJECT_AFTER_HEADER;
    uint64_t type_info = word_at(frame, object - OBJECT_AFTER_HEADER - TYPE_BEFORE_HEADER);
    AUTO_FREE char *name = mangled_name_of(frame, type_info);
    if (!name)
        return true;
    AUTO_FREE char *symbol = xasprintf("_ZTS%s", name + (*name == '*'));
    AUTO_FREE char *phrase = symbol_demangle(symbol, true);
    const char *type = strstr(phrase, " for ");
    thrown->type = type ? xstrdup(type + strlen(" for ")) : NULL;
    thrown->message = message_of(frame, name, type_info, object);
    return true;
}

/* Four words: a pointer to the format's arguments, which are on the stack, before or after a
 * String. Its own three come in any order, but its address is the greatest and its length the
 * least. */
static char *formatted_message(struct frame *frame, uint64_t payload)
{
    bool begins_with_arguments = word_at(frame, payload) - frame->stack_floor < STACK_REACH;
    uint64_t string = payload + (begins_with_arguments ? WORD : 0);
    uint64_t address = 0, length = UINT64_MAX;
    for (uint64_t at = string; at < string + UINT64_C(3) * WORD; at += WORD) {
        address = MAX(address, word_at(frame, at));
        length = MIN(length, word_at(frame, at));
    }
    return length ? text_at(frame, address, length) : NULL;
}

/* Before the edition of 2021, a panic with a plain string goes through a generic function. */
static bool began_with_string(struct frame *frame)
{
    for (unsigned i = 0; frame && i < PANIC_DEPTH; i++, frame = frame_outer(frame)) {
        const char *name =
            frame->function ? strstr(frame->function, "panicking::begin_panic") : NULL;
        if (name && strstr(name, "<&str>"))
            return true;
    }
    return false;
}

/* The payload is a trait object. The symbols of its methods tell its type. */
bool thrown_read_panic(struct frame *frame, struct thrown *thrown)
{
    uint64_t payload = argument(frame, 0), vtable = argument(frame, 1);
    uint64_t size = word_at(frame, vtable + VTABLE_SIZE);
    thrown->type = xstrdup("panic");
    bool is_string = began_with_string(frame), is_format = false;
    for (uint64_t i = 0; i < 3; i++) {
        const char *method =
            symbol_name_at(frame, word_at(frame, vtable + VTABLE_METHODS + i * WORD));
        is_format |= strstr(method, "panic_handler") != NULL;
        is_string |= strstr(method, "panic_handler") && strstr(method, "Str");
    }
    if (is_string && size == UINT64_C(2) * WORD)
        thrown->message = text_at(frame, word_at(frame, payload), word_at(frame, payload + WORD));
    else if (is_format && size == UINT64_C(4) * WORD)
        thrown->message = formatted_message(frame, payload);
    return true;
}

void thrown_free(struct thrown *thrown)
{
    free(TAKE(thrown->type));
    free(TAKE(thrown->message));
}
